package dev.firepit.sandbox.diff;

import static dev.firepit.sandbox.diff.GitFormat.ABSENT;
import static dev.firepit.sandbox.diff.GitFormat.LINK;

import java.io.IOException;
import java.util.Arrays;

/** Writes a patch in git's format, one file at a time. All text is in ISO 8859-1, to keep every byte. */
public final class PatchWriter {
    // A larger text is sent as binary, which bounds the memory that its lines take.
    private static final int MAX_TEXT_BYTES = 8 << 20;
    private static final int MAX_TEXT_LINES = 250_000;

    /** One version of a file, with one of {@link GitFormat}'s modes. A link's content is its target. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Version(int mode, byte[] content) {
        public static final Version NONE = new Version(ABSENT, new byte[0]);

        private String id() {
            return mode == ABSENT ? GitFormat.NO_ID : GitFormat.blobId(content);
        }

        private boolean isText() {
            int lines = 0;
            for (byte next : content) {
                if (next == 0 || (next == '\n' && ++lines > MAX_TEXT_LINES)) {
                    return false;
                }
            }
            return content.length <= MAX_TEXT_BYTES;
        }
    }

    private final Appendable out;

    public PatchWriter(Appendable out) {
        this.out = out;
    }

    /** Writes nothing if the versions are the same. */
    public void write(String path, Version before, Version after) throws IOException {
        boolean inBoth = before.mode != ABSENT && after.mode != ABSENT;
        if (inBoth && (before.mode == LINK) != (after.mode == LINK)) {
            write(path, before, Version.NONE);
            write(path, Version.NONE, after);
            return;
        }
        boolean sameContent = Arrays.equals(before.content, after.content);
        if (sameContent && before.mode == after.mode) {
            return;
        }
        String oldName = GitFormat.quote("a/" + path);
        String newName = GitFormat.quote("b/" + path);
        out.append("diff --git " + oldName + " " + newName + "\n").append(modeLines(before.mode, after.mode));
        if (!inBoth || !sameContent) {
            out.append("index " + before.id() + ".." + after.id())
                    .append(before.mode == after.mode ? " %o\n".formatted(after.mode) : "\n");
        }
        if (sameContent) {
            return;
        }
        if (before.isText() && after.isText()) {
            out.append("--- " + (before.mode == ABSENT ? "/dev/null" : oldName) + "\n");
            out.append("+++ " + (after.mode == ABSENT ? "/dev/null" : newName) + "\n");
            new LineDiff(GitFormat.lines(before.content), GitFormat.lines(after.content)).writeTo(out);
        } else {
            out.append("GIT binary patch\n");
            GitFormat.writeLiteral(after.content, out);
            GitFormat.writeLiteral(before.content, out);
        }
    }

    private static String modeLines(int before, int after) {
        if (before == ABSENT) {
            return "new file mode %o\n".formatted(after);
        }
        if (after == ABSENT) {
            return "deleted file mode %o\n".formatted(before);
        }
        return before == after ? "" : "old mode %o\nnew mode %o\n".formatted(before, after);
    }
}
