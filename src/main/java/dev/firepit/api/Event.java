package dev.firepit.api;

import dev.firepit.error.FirepitException;
import dev.firepit.guest.FileEvent;
import dev.firepit.guest.ProcessEvent;
import dev.firepit.web.Failures;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One line of a stream, or one text message of a terminal. */
@RegisterForReflection
public sealed interface Event {
    String type();

    /** Whether the stream ends with this one. */
    default boolean ends() {
        return this instanceof Exit || this instanceof End || this instanceof Failure;
    }

    static Event of(ProcessEvent event) {
        return switch (event) {
            case ProcessEvent.Output(var channel, long offset, byte[] data) ->
                new Output(channel.wireName(), offset, data);
            case ProcessEvent.Gap(long from, long to) -> new Gap("gap", from, to);
            case ProcessEvent.Exit exit -> new Exit("exit", exit.exitCode(), Signal.nameOf(exit), exit.timedOut());
        };
    }

    static Event of(FileEvent event) {
        return new Change(event.type().wireName(), event.name().isEmpty() ? null : event.name());
    }

    static Event of(EgressDocument line) {
        return new Decision("line", line);
    }

    static Event of(BuildDocument.Line line) {
        return new Progress("line", line);
    }

    static Event of(EventResource.EventDocument event) {
        return new Happening("line", event);
    }

    static Event end() {
        return new End("end");
    }

    static Event started(@Nullable Integer pid) {
        return new Start("start", pid);
    }

    static Event keepalive() {
        return new Keepalive("keepalive");
    }

    static Event failed(Throwable thrown) {
        FirepitException failure = Failures.explain(thrown);
        return new Failure(
                "error",
                failure.code().wireName(),
                failure.getMessage(),
                failure.field().orElse(null));
    }

    @Schema(name = "StartEvent", description = "Always first. Only a command's has a pid.", requiredProperties = "type")
    record Start(
            @Schema(enumeration = "start") String type,
            @Nullable Integer pid) implements Event {}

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
            implements Event {}

    @Schema(
            name = "GapEvent",
            description = "Output that is no longer kept.",
            requiredProperties = {"type", "from", "to"})
    record Gap(@Schema(enumeration = "gap") String type, long from, long to) implements Event {}

    @Schema(
            name = "ExitEvent",
            requiredProperties = {"type", "exitCode", "timedOut"})
    record Exit(
            @Schema(enumeration = "exit") String type,
            int exitCode,
            @Nullable String signal,
            boolean timedOut) implements Event {}

    @Schema(name = "ChangeEvent", requiredProperties = "type")
    record Change(
            @Schema(enumeration = {"create", "write", "remove", "rename", "chmod", "overflow"})
            String type,

            @Schema(description = "Relative to the watched folder.") @Nullable
            String name)
            implements Event {}

    @Schema(
            name = "EgressLineEvent",
            requiredProperties = {"type", "line"})
    record Decision(@Schema(enumeration = "line") String type, EgressDocument line) implements Event {}

    @Schema(
            name = "BuildLineEvent",
            requiredProperties = {"type", "line"})
    record Progress(@Schema(enumeration = "line") String type, BuildDocument.Line line) implements Event {}

    @Schema(
            name = "SandboxLineEvent",
            requiredProperties = {"type", "line"})
    record Happening(@Schema(enumeration = "line") String type, EventResource.EventDocument line) implements Event {}

    @Schema(
            name = "EndEvent",
            description = "The sandbox is gone, or the build has ended.",
            requiredProperties = "type")
    record End(@Schema(enumeration = "end") String type) implements Event {}

    @Schema(name = "KeepaliveEvent", requiredProperties = "type")
    record Keepalive(@Schema(enumeration = "keepalive") String type) implements Event {}

    @Schema(
            name = "ErrorEvent",
            requiredProperties = {"type", "code", "detail"})
    record Failure(
            @Schema(enumeration = "error") String type,
            String code,
            String detail,
            @Nullable String field) implements Event {}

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
