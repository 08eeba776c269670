package dev.firepit.app.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.Optional;

/** What a command's stream tells. */
public sealed interface ExecEvent {
    record Start(int pid) implements ExecEvent {}

    /** Bytes from the command; a terminal's count as standard output. All channels share one run of offsets. */
    record Output(boolean stderr, long offset, ByteBuffer data) implements ExecEvent {}

    /** Output that the guest dropped while nobody was attached. */
    record Gap(long from, long to) implements ExecEvent {}

    record Exit(int exitCode, boolean timedOut) implements ExecEvent {}

    /** Empty for a keepalive, or a type that a newer server added. An error event is thrown. */
    static Optional<ExecEvent> from(JsonNode json) {
        String type = json.path("type").asText();
        return Optional.ofNullable(
                switch (type) {
                    case "start" -> new Start(json.path("pid").asInt());
                    case "stdout", "stderr", "pty" ->
                        new Output(
                                type.equals("stderr"),
                                json.path("offset").asLong(),
                                ByteBuffer.wrap(bytesOf(json.path("data"))));
                    case "gap" ->
                        new Gap(json.path("from").asLong(), json.path("to").asLong());
                    case "exit" ->
                        new Exit(
                                json.path("exitCode").asInt(),
                                json.path("timedOut").asBoolean());
                    case "error" -> throw ResponseReader.failure(json);
                    default -> null;
                });
    }

    private static byte[] bytesOf(JsonNode data) {
        return data instanceof BinaryNode decoded
                ? decoded.binaryValue()
                : Base64.getDecoder().decode(data.asText());
    }
}
