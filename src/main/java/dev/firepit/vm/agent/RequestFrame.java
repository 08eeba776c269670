package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;

/** Builds one frame for the agent, field by field. */
final class RequestFrame {
    /** How much data goes into a frame beside other fields. */
    static final int CHUNK_BYTES = 64 * 1024;

    private static final int HEADER_BYTES = Byte.BYTES + Long.BYTES;

    private final AgentOperation operation;
    private final ByteArrayOutputStream fields = new ByteArrayOutputStream();

    RequestFrame(AgentOperation operation) {
        this.operation = operation;
    }

    /** Starts a file operation. */
    static RequestFrame onPath(AgentOperation operation, String user, String path) {
        return new RequestFrame(operation).text("user", user).path("path", path);
    }

    RequestFrame flag(boolean value) {
        fields.write(value ? 1 : 0);
        return this;
    }

    @SuppressWarnings("EnumOrdinal") // The order is the protocol's.
    RequestFrame choice(Enum<?> value) {
        fields.write(value.ordinal());
        return this;
    }

    RequestFrame number(int value) {
        return data(ByteBuffer.allocate(Integer.BYTES).putInt(value).array());
    }

    RequestFrame size(long value) {
        return data(ByteBuffer.allocate(Long.BYTES).putLong(value).array());
    }

    RequestFrame instant(Instant value) {
        return size(value.getEpochSecond()).number(value.getNano());
    }

    RequestFrame text(String field, String value) {
        return data(terminated(field, value).getBytes(UTF_8));
    }

    private static String terminated(String field, String value) {
        if (value.indexOf('\0') >= 0) {
            throw FirepitException.invalid(field, "holds a NUL character, which Linux can't pass on; remove it");
        }
        return value + '\0';
    }

    RequestFrame texts(String field, List<String> values) {
        number(values.size());
        values.forEach(value -> text(field, value));
        return this;
    }

    RequestFrame path(String field, String value) {
        if (value.isEmpty()) {
            throw FirepitException.invalid(field, "is empty; give a path in the sandbox");
        }
        return data(EscapedPaths.toBytes(terminated(field, value)));
    }

    RequestFrame data(byte[] value) {
        return data(value, value.length);
    }

    RequestFrame data(byte[] value, int length) {
        if ((long) HEADER_BYTES + fields.size() + length > ReplyFrame.MAX_FRAME_BYTES) {
            throw new FirepitException(
                    ErrorCode.TOO_LARGE,
                    "the arguments, paths and environment exceed %d KiB; pass large input as a file or on stdin"
                            .formatted(ReplyFrame.MAX_FRAME_BYTES / 1024));
        }
        fields.write(value, 0, length);
        return this;
    }

    /** Encodes the frame. The agent runs a request with a given {@code callId} at most once, unless the id is 0. */
    ByteBuffer frame(long callId) {
        int length = HEADER_BYTES + fields.size();
        return ByteBuffer.allocate(Integer.BYTES + length)
                .putInt(length)
                .put((byte) operation.code())
                .putLong(callId)
                .put(fields.toByteArray())
                .flip();
    }
}
