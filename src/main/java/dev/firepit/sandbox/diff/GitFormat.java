package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;

/** The pieces of git's patch format that writing and reading share. All text is in ISO 8859-1, to keep every byte. */
public final class GitFormat {
    public static final int ABSENT = 0;
    public static final int FILE = 0100644;
    public static final int PROGRAM = 0100755;
    public static final int LINK = 0120000;

    /** The largest file that a patch carries. Both of its versions are in memory at once. */
    public static final int MAX_FILE_BYTES = 32 << 20;

    static final String NO_ID = "0".repeat(40);

    /** The names that git refuses, because some filesystem takes them for {@code .git}. */
    private static final Pattern GIT_FOLDER = Pattern.compile("(?is)(.*\\\\)?(\\.git|git~1)[ .]*([:\\\\].*)?");

    private static final String BASE85 =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    private static final String LINE_LENGTHS = BASE85.substring(10, 62);

    private GitFormat() {}

    public static boolean isGitFolder(String name) {
        return GIT_FOLDER.matcher(name).matches();
    }

    /** The id that git gives a file of this content. */
    public static String blobId(byte[] content) {
        try {
            var digest = MessageDigest.getInstance("SHA-1");
            digest.update(("blob " + content.length + "\0").getBytes(ISO_8859_1));
            return HexFormat.of().formatHex(digest.digest(content));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-1", e);
        }
    }

    /** Quotes a path unless it is all visible ASCII, so that no name can pose as a part of the patch. */
    static String quote(String path) {
        var quoted = new StringBuilder();
        path.chars().forEach(next -> {
            boolean plain = next >= ' ' && next <= '~' && next != '"' && next != '\\';
            quoted.append(plain ? Character.toString(next) : "\\" + (next >> 6) + ((next >> 3) & 7) + (next & 7));
        });
        return quoted.length() == path.length() && !path.contains(" ") ? path : "\"" + quoted + "\"";
    }

    /** The counterpart of {@link #quote}. */
    static String unquote(String path) {
        if (path.length() < 2 || !path.startsWith("\"")) {
            return path;
        }
        return Pattern.compile("\\\\([0-3][0-7]{2})")
                .matcher(path.substring(1, path.length() - 1))
                .replaceAll(escape -> "\\" + (char) Integer.parseInt(escape.group(1), 8));
    }

    /** Splits after each line feed, which the lines keep. */
    static List<String> lines(byte[] content) {
        var lines = new ArrayList<String>();
        int start = 0;
        for (int at = 0; at < content.length; at++) {
            if (content[at] == '\n' || at == content.length - 1) {
                lines.add(new String(content, start, at + 1 - start, ISO_8859_1));
                start = at + 1;
            }
        }
        return lines;
    }

    /** Writes a binary file's whole content: deflated, and in lines of base 85 that each start with their length. */
    static void writeLiteral(byte[] content, Appendable out) throws IOException {
        var buffer = new ByteArrayOutputStream();
        try (var deflater = new DeflaterOutputStream(buffer)) {
            deflater.write(content);
        }
        byte[] deflated = buffer.toByteArray();
        out.append("literal " + content.length + "\n");
        for (int at = 0; at < deflated.length; at += LINE_LENGTHS.length()) {
            int length = Math.min(LINE_LENGTHS.length(), deflated.length - at);
            var words = ByteBuffer.wrap(Arrays.copyOfRange(deflated, at, at + Math.ceilDiv(length, 4) * 4));
            var line = new StringBuilder().append(LINE_LENGTHS.charAt(length - 1));
            while (words.hasRemaining()) {
                long word = Integer.toUnsignedLong(words.getInt());
                for (int unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) {
                    line.append(BASE85.charAt((int) (word / unit % 85)));
                }
            }
            out.append(line.append('\n'));
        }
        out.append('\n');
    }

    /** Decodes the lines that follow {@code literal}, up to an empty one. The caller must check the result's id. */
    static byte[] readLiteral(List<String> lines) throws IOException {
        var deflated = new ByteArrayOutputStream();
        for (String line : lines.stream().takeWhile(line -> !line.isEmpty()).toList()) {
            int length = LINE_LENGTHS.indexOf(line.charAt(0)) + 1;
            var words = ByteBuffer.allocate(Math.ceilDiv(length, 4) * 4);
            if (line.length() != 1 + words.limit() / 4 * 5) {
                throw new IOException("the patch has a damaged line of binary data");
            }
            for (int at = 1; at < line.length(); at += 5) {
                words.putInt(
                        line.substring(at, at + 5).chars().reduce(0, (sum, next) -> sum * 85 + BASE85.indexOf(next)));
            }
            deflated.write(words.array(), 0, length);
        }
        try (var inflater = new InflaterInputStream(new ByteArrayInputStream(deflated.toByteArray()))) {
            return inflater.readNBytes(MAX_FILE_BYTES);
        }
    }
}
