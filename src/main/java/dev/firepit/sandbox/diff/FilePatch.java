package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The part of a patch for one path. Nothing about the path has been checked.
 *
 * @param path in ISO 8859-1
 * @param oldMode one of {@link GitFormat}'s, like the new one
 * @param oldId the id of the content, which like the new one is empty if only the mode changes
 * @param body the lines after the header, without their line feeds
 */
public record FilePatch(String path, int oldMode, int newMode, String oldId, String newId, List<String> body) {
    private static final Pattern HUNK = Pattern.compile("@@ -(\\d{1,9})(,\\d+)? \\+[\\d,]+ @@");

    public boolean changesOnlyMode() {
        return newId.isEmpty();
    }

    /** Returns the new content. The old one must be exactly the one that the patch was made from, or else empty. */
    public byte[] applyTo(byte[] old) throws IOException {
        if (changesOnlyMode()) {
            return old;
        }
        byte[] content = body.size() > 1 && body.getFirst().equals("GIT binary patch")
                ? GitFormat.readLiteral(body.subList(2, body.size()))
                : applyHunks(GitFormat.lines(old));
        if (!GitFormat.blobId(content).equals(newId)) {
            throw new IOException("the patch doesn't give the content that it names");
        }
        return content;
    }

    private byte[] applyHunks(List<String> old) throws IOException {
        var content = new StringBuilder();
        int taken = 0;
        for (int at = 2; at < body.size(); at++) {
            String line = body.get(at);
            Matcher hunk = HUNK.matcher(line);
            int keepUntil = line.startsWith(" ") ? taken + 1 : taken;
            if (hunk.matches()) {
                keepUntil = Integer.parseInt(hunk.group(1)) - (",0".equals(hunk.group(2)) ? 0 : 1);
            } else if (line.startsWith("+")) {
                boolean unended = at + 1 < body.size() && body.get(at + 1).startsWith("\\");
                content.append(line, 1, line.length()).append(unended ? "" : "\n");
            }
            int next = line.startsWith("-") ? taken + 1 : keepUntil;
            if (next < taken || next > old.size()) {
                throw new IOException("the patch has a hunk that doesn't fit its file");
            }
            old.subList(taken, keepUntil).forEach(content::append);
            taken = next;
        }
        old.subList(taken, old.size()).forEach(content::append);
        return content.toString().getBytes(ISO_8859_1);
    }
}
