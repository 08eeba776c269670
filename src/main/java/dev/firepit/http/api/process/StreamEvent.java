package dev.firepit.http.api.process;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.network.EgressDocument;
import dev.firepit.http.api.sandbox.EventResource;
import dev.firepit.http.api.template.BuildDocument;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.vm.agent.FileEvent;
import dev.firepit.vm.agent.ProcessEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One line of a stream, or one text message of a terminal. */
@RegisterForReflection
public sealed interface StreamEvent {
    String type();

    /** Whether the stream ends with this one. */
    default boolean ends() {
        return this instanceof Exit || this instanceof End || this instanceof Failure;
    }

    static StreamEvent of(ProcessEvent event) {
        return switch (event) {
            case ProcessEvent.Output(var channel, long offset, byte[] data) ->
                new Output(channel.wireName(), offset, data);
            case ProcessEvent.Gap(long from, long to) -> new Gap("gap", from, to);
            case ProcessEvent.Exit exit -> new Exit("exit", exit.exitCode(), GuestSignal.nameOf(exit), exit.timedOut());
        };
    }

    static StreamEvent of(FileEvent event) {
        return new Change(event.type().wireName(), event.name().isEmpty() ? null : event.name());
    }

    static StreamEvent of(EgressDocument line) {
        return new Decision("line", line);
    }

    static StreamEvent of(BuildDocument.Line line) {
        return new Progress("line", line);
    }

    static StreamEvent of(EventResource.EventDocument event) {
        return new Happening("line", event);
    }

    static StreamEvent end() {
        return new End("end");
    }

    static StreamEvent started(@Nullable Integer pid) {
        return new Start("start", pid);
    }

    static StreamEvent keepalive() {
        return new Keepalive("keepalive");
    }

    static StreamEvent failed(Throwable thrown) {
        FirepitException failure = FailureTranslator.explain(thrown);
        return new Failure(
                "error",
                failure.code().wireName(),
                failure.getMessage(),
                failure.field().orElse(null));
    }

    @Schema(name = "StartEvent", description = "Always first. Only a command's has a pid.", requiredProperties = "type")
    record Start(
            @Schema(enumeration = "start") String type,
            @Nullable Integer pid) implements StreamEvent {}

    @Schema(
            name = "OutputEvent",
            requiredProperties = {"type", "offset", "data"})
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Output(
            @Schema(enumeration = {"stdout", "stderr", "pty"})
            String type,

            @Schema(description = "Counts bytes across all channels.")
            long offset,

            @Schema(type = SchemaType.STRING, format = "byte", description = "Base64. May end inside a character.")
            byte[] data)
            implements StreamEvent {}

    @Schema(
            name = "GapEvent",
            description = "Output that is no longer kept.",
            requiredProperties = {"type", "from", "to"})
    record Gap(@Schema(enumeration = "gap") String type, long from, long to) implements StreamEvent {}

    @Schema(
            name = "ExitEvent",
            requiredProperties = {"type", "exitCode", "timedOut"})
    record Exit(
            @Schema(enumeration = "exit") String type,
            int exitCode,
            @Nullable String signal,
            boolean timedOut) implements StreamEvent {}

    @Schema(name = "ChangeEvent", requiredProperties = "type")
    record Change(
            @Schema(enumeration = {"create", "write", "remove", "rename", "chmod", "overflow"})
            String type,

            @Schema(description = "Relative to the watched folder.") @Nullable
            String name)
            implements StreamEvent {}

    @Schema(
            name = "EgressLineEvent",
            requiredProperties = {"type", "line"})
    record Decision(@Schema(enumeration = "line") String type, EgressDocument line) implements StreamEvent {}

    @Schema(
            name = "BuildLineEvent",
            requiredProperties = {"type", "line"})
    record Progress(@Schema(enumeration = "line") String type, BuildDocument.Line line) implements StreamEvent {}

    @Schema(
            name = "SandboxLineEvent",
            requiredProperties = {"type", "line"})
    record Happening(@Schema(enumeration = "line") String type, EventResource.EventDocument line)
            implements StreamEvent {}

    @Schema(
            name = "EndEvent",
            description = "The sandbox is gone, or the build has ended.",
            requiredProperties = "type")
    record End(@Schema(enumeration = "end") String type) implements StreamEvent {}

    @Schema(name = "KeepaliveEvent", requiredProperties = "type")
    record Keepalive(@Schema(enumeration = "keepalive") String type) implements StreamEvent {}

    @Schema(
            name = "ErrorEvent",
            requiredProperties = {"type", "code", "detail"})
    record Failure(
            @Schema(enumeration = "error") String type,
            String code,
            String detail,
            @Nullable String field) implements StreamEvent {}

    /** Names, for the OpenAPI document, the events of a command. */
    @Schema(
            name = "ProcessEvent",
            oneOf = {Start.class, Output.class, Gap.class, Exit.class, Keepalive.class, Failure.class})
    interface OfProcess {}

    /** Names, for the OpenAPI document, the events of a watch. */
    @Schema(
            name = "WatchEvent",
            oneOf = {Start.class, Change.class, Keepalive.class, Failure.class})
    interface OfWatch {}

    /** Names, for the OpenAPI document, the events of an egress log. */
    @Schema(
            name = "EgressEvent",
            oneOf = {Start.class, Decision.class, End.class, Keepalive.class, Failure.class})
    interface OfEgress {}

    /** Names, for the OpenAPI document, the events of a build's log. */
    @Schema(
            name = "BuildEvent",
            oneOf = {Start.class, Progress.class, End.class, Keepalive.class, Failure.class})
    interface OfBuild {}

    /** Names, for the OpenAPI document, the events of a tenant's sandboxes. */
    @Schema(
            name = "LifecycleEvent",
            oneOf = {Start.class, Happening.class, Keepalive.class, Failure.class})
    interface OfSandboxes {}
}
