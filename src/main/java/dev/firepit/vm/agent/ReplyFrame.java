package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** One frame from the agent, read field by field. Whatever is out of bounds is a {@code GUEST_FAULT}. */
final class ReplyFrame {
    static final int MAX_FRAME_BYTES = 256 * 1024;

    // Leaves room to add to a size without overflow.
    private static final long MAX_SIZE = 1L << 62;
    // The years 1 to 9999, which every client can parse. Files may really claim others.
    private static final long FIRST_SECOND = -62_135_596_800L;
    private static final long LAST_SECOND = 253_402_300_799L;

    // The heap overhead of a string: the object, its array and its slot in a list.
    private static final int BYTES_PER_TEXT = 48;

    /**
     * The protocol sends these by ordinal, so their order must not change. {@code DONE} and {@code FAILED} end an
     * operation.
     */
    enum Kind {
        DONE,
        FAILED,
        OPENED,
        DATA,
        ENTRY,
        CHANGE,
        PROCESS,
        OUTPUT,
        GAP,
        PAIR
    }

    private final ByteBuffer fields;
    private final Kind kind;
    private int textsRead;

    private ReplyFrame(byte[] frame) {
        this.fields = ByteBuffer.wrap(frame);
        this.kind = choice(Kind.values());
    }

    static ReplyFrame read(InputStream in) throws IOException {
        int length = ByteBuffer.wrap(readFully(in, Integer.BYTES)).getInt();
        if (length < 1 || length > MAX_FRAME_BYTES) {
            throw protocolViolation("a frame of " + Integer.toUnsignedString(length) + " bytes");
        }
        return new ReplyFrame(readFully(in, length));
    }

    private static byte[] readFully(InputStream in, int length) throws IOException {
        byte[] bytes = new byte[length];
        if (in.readNBytes(bytes, 0, length) < length) {
            throw new EOFException("closed by the guest");
        }
        return bytes;
    }

    static FirepitException protocolViolation(String what) {
        return new FirepitException(
                ErrorCode.GUEST_FAULT,
                "the guest's agent broke the protocol by sending %s; delete the sandbox".formatted(what));
    }

    Kind kind() {
        return kind;
    }

    int length() {
        return fields.limit();
    }

    /** Estimates an upper bound on the heap that the fields read so far take. Even an empty text has an overhead. */
    long decodedBytes() {
        return (long) Character.BYTES * fields.position() + (long) BYTES_PER_TEXT * textsRead;
    }

    ReplyFrame expect(Kind wanted) {
        if (kind != wanted) {
            throw protocolViolation("%s in place of %s".formatted(kind, wanted));
        }
        return this;
    }

    <T> T choice(T[] values) {
        return values[
                (int) requireInRange(Byte.toUnsignedInt(requireRemaining(1).get()), 0, values.length - 1L)];
    }

    boolean flag() {
        return requireInRange(requireRemaining(1).get(), 0, 1) == 1;
    }

    /** A flag at the end of the frame, which older agents leave out. */
    boolean optionalFlag() {
        return fields.hasRemaining() && flag();
    }

    int number(int min, int max) {
        return (int) requireInRange(requireRemaining(Integer.BYTES).getInt(), min, max);
    }

    long unsigned() {
        return Integer.toUnsignedLong(requireRemaining(Integer.BYTES).getInt());
    }

    long size() {
        return requireInRange(requireRemaining(Long.BYTES).getLong(), 0, MAX_SIZE);
    }

    Instant instant() {
        long second = Math.clamp(requireRemaining(Long.BYTES).getLong(), FIRST_SECOND, LAST_SECOND);
        return Instant.ofEpochSecond(second, number(0, 999_999_999));
    }

    /** Bytes that aren't UTF-8 become U+FFFD. */
    String text() {
        return new String(textBytes(), UTF_8);
    }

    byte[] textBytes() {
        int start = fields.position();
        int length = 0;
        while (requireRemaining(1).get() != 0) {
            length++;
        }
        byte[] bytes = new byte[length];
        fields.get(start, bytes);
        textsRead++;
        return bytes;
    }

    /** Text no longer than a path can be. */
    String name() {
        return nameOf(textBytes());
    }

    static String nameOf(byte[] bytes) {
        String name = new String(bytes, UTF_8);
        if (name.length() > GuestPaths.MAX_LENGTH) {
            throw protocolViolation("a name of " + name.length() + " characters");
        }
        return name;
    }

    List<String> texts() {
        var texts = new ArrayList<String>();
        for (int left = number(0, fields.remaining()); left > 0; left--) {
            texts.add(text());
        }
        return texts;
    }

    /**
     * Reads the rest of the frame. It must not be empty, so that a guest can't keep a stream busy with empty frames.
     */
    byte[] data() {
        byte[] data = new byte[requireRemaining(1).remaining()];
        fields.get(data);
        return data;
    }

    private ByteBuffer requireRemaining(int bytes) {
        if (fields.remaining() < bytes) {
            throw protocolViolation("a frame that ends early");
        }
        return fields;
    }

    private static long requireInRange(long value, long min, long max) {
        if (value < min || value > max) {
            throw protocolViolation("%d where %d to %d belongs".formatted(value, min, max));
        }
        return value;
    }
}
