package dev.firepit.sandbox.interpreter;

import static dev.firepit.base.error.ErrorCode.CONTEXT_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Reads the guest service's replies to one request. They are JSON lines, each limited in bytes and in tokens. */
final class InterpreterReplyReader {
    static final int MAX_LINE_BYTES = 16 << 20;
    static final int MAX_TOKENS = 50_000;

    private static final int MAX_REFUSAL_LENGTH = 1000;

    /** Field names aren't canonicalized, because Jackson's pool would keep a guest's names in memory. */
    private static final ObjectMapper MAPPER = new ObjectMapper(JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxTokenCount(MAX_TOKENS).build())
            .build());

    @FunctionalInterface
    interface Source {
        /** Returns -1 at the end. */
        int read(byte[] into) throws IOException;
    }

    private final Source source;
    private final byte[] chunk = new byte[64 * 1024];
    private int start;
    private int end;

    InterpreterReplyReader(Source source) {
        this.source = source;
    }

    /** Reads the first reply, and throws if it refuses the request. */
    JsonNode readAcceptance() {
        JsonNode reply = next();
        if (!text(reply, "kind").equals("accepted")) {
            throw refusal(reply);
        }
        return reply;
    }

    /** Reads the next event, or returns empty once the cell has ended. */
    Optional<CellEvent> nextEvent() {
        JsonNode reply = next();
        return Optional.ofNullable(
                switch (text(reply, "kind")) {
                    case "begun" -> new CellEvent.Begun(reply.path("count").intValue());
                    case "output" -> new CellEvent.Output(text(reply, "stream").equals("stderr"), text(reply, "text"));
                    case "result" ->
                        new CellEvent.Result(reply.path("main").booleanValue(), texts(reply.path("formats")));
                    case "error" ->
                        new CellEvent.Failure(text(reply, "name"), text(reply, "value"), text(reply, "traceback"));
                    case "done" -> null;
                    default -> throw broken("a reply of an unknown kind");
                });
    }

    static CodeContext context(JsonNode object) {
        return new CodeContext(text(object, "id"), text(object, "language"), text(object, "cwd"));
    }

    private static FirepitException refusal(JsonNode reply) {
        ErrorCode code = switch (text(reply, "reason")) {
            case "invalid" -> INVALID_REQUEST;
            case "missing" -> CONTEXT_NOT_FOUND;
            default -> GUEST_FAULT;
        };
        String message = text(reply, "message");
        return new FirepitException(
                code,
                message.substring(0, Math.min(message.length(), MAX_REFUSAL_LENGTH))
                        .replaceAll("\\p{Cc}", "?"));
    }

    private static Map<String, String> texts(JsonNode object) {
        var texts = new LinkedHashMap<String, String>();
        object.forEachEntry((name, _) -> texts.put(name, text(object, name)));
        return texts;
    }

    private static String text(JsonNode object, String name) {
        if (!object.path(name).isTextual()) {
            throw broken("a reply that lacks a text");
        }
        return object.path(name).textValue();
    }

    private JsonNode next() {
        byte[] line;
        try {
            line = nextLine();
        } catch (IOException e) {
            throw lost(e);
        }
        try {
            return MAPPER.readTree(line);
        } catch (IOException e) {
            throw broken("malformed JSON");
        }
    }

    private byte[] nextLine() throws IOException {
        var line = new ByteArrayOutputStream();
        while (true) {
            if (start == end) {
                refill();
            }
            int stop = start;
            while (stop < end && chunk[stop] != '\n') {
                stop++;
            }
            if (line.size() + stop - start > MAX_LINE_BYTES) {
                throw broken("a reply of over %d MiB".formatted(MAX_LINE_BYTES >> 20));
            }
            line.write(chunk, start, stop - start);
            start = Math.min(stop + 1, end);
            if (stop < end) {
                return line.toByteArray();
            }
        }
    }

    private void refill() throws IOException {
        // A read notices an interrupt only if it has to wait.
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException();
        }
        int count = source.read(chunk);
        if (count < 0) {
            throw new EOFException();
        }
        start = 0;
        end = count;
    }

    static FirepitException lost(IOException cause) {
        return new FirepitException(
                GUEST_FAULT, "the sandbox's interpreter stopped answering; if the sandbox runs, try again", cause);
    }

    private static FirepitException broken(String what) {
        return new FirepitException(
                GUEST_FAULT, "the sandbox's interpreter sent %s; create a new sandbox".formatted(what));
    }
}
