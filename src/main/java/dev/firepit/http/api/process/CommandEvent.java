package dev.firepit.http.api.process;

import dev.firepit.http.api.stream.StreamEvent;
import dev.firepit.vm.agent.ProcessEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The events of a command's stream. */
@Schema(
        name = "ProcessEvent",
        oneOf = {
            StreamEvent.Start.class,
            CommandEvent.Output.class,
            CommandEvent.Gap.class,
            CommandEvent.Exit.class,
            StreamEvent.Keepalive.class,
            StreamEvent.Failure.class
        })
public interface CommandEvent {
    static StreamEvent of(ProcessEvent event) {
        return switch (event) {
            case ProcessEvent.Output(var channel, long offset, byte[] data) ->
                new Output(channel.wireName(), offset, data);
            case ProcessEvent.Gap(long from, long to) -> new Gap("gap", from, to);
            case ProcessEvent.Exit exit ->
                new Exit(
                        "exit",
                        exit.exitCode(),
                        GuestSignal.nameOf(exit),
                        exit.timedOut(),
                        ExecResult.oomKilledOf(exit));
        };
    }

    @Schema(
            name = "OutputEvent",
            requiredProperties = {"type", "offset", "data"})
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    @RegisterForReflection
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
    @RegisterForReflection
    record Gap(@Schema(enumeration = "gap") String type, long from, long to) implements StreamEvent {}

    @Schema(
            name = "ExitEvent",
            requiredProperties = {"type", "exitCode", "timedOut"})
    @RegisterForReflection
    record Exit(
            @Schema(enumeration = "exit") String type,
            int exitCode,
            @Nullable String signal,
            boolean timedOut,

            @Schema(description = ExecResult.OOM_KILLED) @Nullable
            Boolean oomKilled)
            implements StreamEvent {
        @Override
        public boolean ends() {
            return true;
        }
    }
}
