package dev.firepit.sandbox.diff;

import static dev.firepit.sandbox.diff.GitFormat.ABSENT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads what {@link PatchWriter} writes, one path at a time. It takes no other kind of patch. */
public final class PatchReader {
    private static final String START = "diff --git ";
    private static final String MODE = "(100644|100755|120000)";
    private static final Pattern MODE_LINE = Pattern.compile("(old|new|new file|deleted file) mode " + MODE);
    private static final Pattern INDEX_LINE =
            Pattern.compile("index ([0-9a-f]{40})\\.\\.([0-9a-f]{40})(?: " + MODE + ")?");

    /** Room for both versions of the largest binary file. */
    private static final long MAX_PART_BYTES = 3L * GitFormat.MAX_FILE_BYTES;

    private final InputStream in;
    private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    private long partBytes;
    private @Nullable String line;
    private @Nullable FilePatch ahead;

    public PatchReader(InputStream patch) throws IOException {
        in = new BufferedInputStream(patch);
        advance();
    }

    /** A change between a file and a link, which the patch has as a deletion and an addition, comes as one. */
    public Optional<FilePatch> next() throws IOException {
        FilePatch first = ahead == null ? readPart() : ahead;
        ahead = first != null && first.newMode() == ABSENT ? readPart() : null;
        FilePatch second = ahead;
        if (first != null
                && second != null
                && second.oldMode() == ABSENT
                && second.path().equals(first.path())) {
            ahead = null;
            return Optional.of(new FilePatch(
                    first.path(), first.oldMode(), second.newMode(), first.oldId(), second.newId(), second.body()));
        }
        return Optional.ofNullable(first);
    }

    private @Nullable FilePatch readPart() throws IOException {
        if (line == null) {
            return null;
        }
        String path = pathOf(line);
        partBytes = 0;
        int oldMode = ABSENT;
        int newMode = ABSENT;
        advance();
        for (Matcher mode = match(MODE_LINE); mode.matches(); mode = match(MODE_LINE)) {
            if (mode.group(1).startsWith("new")) {
                newMode = Integer.parseInt(mode.group(2), 8);
            } else {
                oldMode = Integer.parseInt(mode.group(2), 8);
            }
            advance();
        }
        Matcher index = match(INDEX_LINE);
        if (!index.matches()) {
            if (!isFile(oldMode) || !isFile(newMode)) {
                throw malformed();
            }
            return new FilePatch(path, oldMode, newMode, "", "", List.of());
        }
        if (index.group(3) != null) {
            oldMode = Integer.parseInt(index.group(3), 8);
            newMode = oldMode;
        }
        if (oldMode == ABSENT && newMode == ABSENT) {
            throw malformed();
        }
        var body = new ArrayList<String>();
        for (advance(); line != null && !line.startsWith(START); advance()) {
            body.add(requireNonNull(line));
        }
        return new FilePatch(path, oldMode, newMode, index.group(1), index.group(2), body);
    }

    private static boolean isFile(int mode) {
        return mode == GitFormat.FILE || mode == GitFormat.PROGRAM;
    }

    /** Both names are the same but for their first letter, so the second half of the line is one of them. */
    private static String pathOf(String header) throws IOException {
        String name = GitFormat.unquote(
                header.substring(Math.min(header.length(), (START.length() + header.length() + 1) / 2)));
        String path = name.substring(Math.min(2, name.length()));
        if (!header.equals(START + GitFormat.quote("a/" + path) + " " + GitFormat.quote("b/" + path))) {
            throw malformed();
        }
        return path;
    }

    private Matcher match(Pattern pattern) {
        return pattern.matcher(line == null ? "" : line);
    }

    private void advance() throws IOException {
        buffer.reset();
        int next = in.read();
        while (next >= 0 && next != '\n' && ++partBytes <= MAX_PART_BYTES) {
            buffer.write(next);
            next = in.read();
        }
        if (++partBytes > MAX_PART_BYTES || (next < 0 && buffer.size() > 0)) {
            throw malformed();
        }
        line = next < 0 ? null : buffer.toString(ISO_8859_1);
    }

    private static IOException malformed() {
        return new IOException("the server sent something that isn't one of Firepit's patches");
    }
}
