package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.Via;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/** Output for a model to read. If it is long, its two ends are shown, and the rest is left in a file in the sandbox. */
final class TruncatedOutput {
    private static final int HEAD_BYTES = 4000;
    private static final int TAIL_BYTES = 12_000;
    private static final int MAX_KEPT_MIB = 4;
    private static final Pattern COLOURS = Pattern.compile("\\e\\[[0-9;]*m");

    private final ByteArrayOutputStream kept = new ByteArrayOutputStream();
    private byte[] tail = new byte[0];
    private long length;

    synchronized void add(byte[] data) {
        kept.write(data, 0, Math.min(data.length, (MAX_KEPT_MIB << 20) - kept.size()));
        int fresh = Math.min(data.length, TAIL_BYTES);
        int old = Math.min(tail.length, TAIL_BYTES - fresh);
        tail = Arrays.copyOfRange(tail, tail.length - old, tail.length + fresh);
        System.arraycopy(data, data.length - fresh, tail, old, fresh);
        length += data.length;
    }

    void add(String text) {
        add(text.getBytes(UTF_8));
    }

    synchronized void addLine(String text) {
        add((tail.length == 0 || tail[tail.length - 1] == '\n' ? "" : "\n") + text + "\n");
    }

    synchronized boolean isEmpty() {
        return length == 0;
    }

    synchronized String text(SandboxAccess access) {
        byte[] start = kept.toByteArray();
        if (length <= HEAD_BYTES + TAIL_BYTES) {
            return plain(start, 0, start.length);
        }
        int headEnd = characterStart(start, HEAD_BYTES, -1);
        int tailStart = characterStart(tail, 0, 1);
        return "%s\n[%d of %d bytes are cut here. %s]\n%s"
                .formatted(
                        plain(start, 0, headEnd),
                        length - headEnd - (tail.length - tailStart),
                        length,
                        save(access, start),
                        plain(tail, tailStart, tail.length));
    }

    private String save(SandboxAccess access, byte[] start) {
        String path = "/tmp/output-" + Ids.next() + ".txt";
        String again = "send the output to a file, and read that";
        try {
            access.files(Via.MCP)
                    .write(access.user(Optional.empty()), path, new ByteArrayInputStream(start), OptionalInt.empty());
        } catch (FirepitException e) {
            return "They couldn't be saved (%s); %s.".formatted(e.code().wireName(), again);
        }
        return start.length == length
                ? "All of it is in %s: search that with grep, or page through it with read_file.".formatted(path)
                : "The first %d MiB are in %s; for more, %s.".formatted(MAX_KEPT_MIB, path, again);
    }

    /** The nearest place, in the given direction, that splits no UTF-8 character. */
    static int characterStart(byte[] bytes, int from, int direction) {
        int at = from;
        while (Math.abs(at - from) < 3 && at >= 0 && at < bytes.length && (bytes[at] & 0xc0) == 0x80) {
            at += direction;
        }
        return Math.max(at, 0);
    }

    private static String plain(byte[] bytes, int from, int to) {
        return COLOURS.matcher(new String(bytes, from, to - from, UTF_8)).replaceAll("");
    }
}
