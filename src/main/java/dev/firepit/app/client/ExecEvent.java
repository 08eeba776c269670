package dev.firepit.app.client;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.http.api.process.CommandEvent;
import dev.firepit.http.api.stream.StreamEvent;
import java.nio.ByteBuffer;
import java.util.Optional;

/** An event in the stream of a running command. */
public sealed interface ExecEvent {
    record Start(int pid) implements ExecEvent {}

    /**
     * Output of the command. A terminal's output counts as standard output. All channels share one sequence of offsets.
     */
    record Output(boolean stderr, long offset, ByteBuffer data) implements ExecEvent {}

    /** Output that the guest dropped while nobody was attached. */
    record Gap(long from, long to) implements ExecEvent {}

    record Exit(int exitCode, boolean timedOut, boolean oomKilled) implements ExecEvent {}

    /** Empty for a keepalive, or a type that a newer server added. An error event is thrown. */
    static Optional<ExecEvent> from(JsonNode json) {
        String type = json.path("type").asText();
        return Optional.ofNullable(
                switch (type) {
                    case "start" ->
                        new Start(requireNonNullElse(
                                ClientJson.bind(json, StreamEvent.Start.class).pid(), 0));
                    case "stdout", "stderr", "pty" -> {
                        var output = ClientJson.bind(json, CommandEvent.Output.class);
                        yield new Output(type.equals("stderr"), output.offset(), ByteBuffer.wrap(output.data()));
                    }
                    case "gap" -> {
                        var gap = ClientJson.bind(json, CommandEvent.Gap.class);
                        yield new Gap(gap.from(), gap.to());
                    }
                    case "exit" -> {
                        var exit = ClientJson.bind(json, CommandEvent.Exit.class);
                        yield new Exit(exit.exitCode(), exit.timedOut(), Boolean.TRUE.equals(exit.oomKilled()));
                    }
                    case "error" -> throw ResponseReader.failure(json);
                    default -> null;
                });
    }
}
