package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lists the encodings in which a server might echo a secret, so that each can be masked. */
public final class SecretEncodings {
    /** A shorter secret isn't masked, because it would match unrelated text by chance. */
    private static final int MIN_LENGTH = 8;

    private SecretEncodings() {}

    public static List<String> of(String text) {
        if (text.length() < MIN_LENGTH) {
            return List.of();
        }
        return Stream.of(text, inBase64(text, 0), inBase64(text, 1), inBase64(text, 2))
                .flatMap(SecretEncodings::escaped)
                .distinct()
                .toList();
    }

    /** S3 repeats a request whose signature doesn't match in this form, session token and all. */
    static List<String> inSpacedHex(String text) {
        return text.length() < MIN_LENGTH
                ? List.of()
                : List.of(HexFormat.ofDelimiter(" ").formatHex(text.getBytes(UTF_8)));
    }

    /** Percent-encodes the text, but not its colons, which some APIs require unescaped in a path. */
    static String inUrl(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20").replace("%3A", ":");
    }

    /**
     * Returns the text unchanged, URL-encoded, and escaped for JSON as most libraries, PHP, Go, Gson and .NET do it.
     */
    private static Stream<String> escaped(String text) {
        String json = text.replace("\\", "\\\\").replace("\"", "\\\"");
        return Stream.of(
                text,
                inUrl(text),
                URLEncoder.encode(text, UTF_8),
                json,
                json.replace("/", "\\/"),
                unicodeEscaped(json, "<>&", "%04x"),
                unicodeEscaped(json, "<>&='", "%04x"),
                unicodeEscaped(text.replace("\\", "\\\\"), "<>&+'`\"", "%04X"));
    }

    private static String unicodeEscaped(String text, String characters, String hexFormat) {
        return text.chars()
                .mapToObj(character -> characters.indexOf(character) < 0
                        ? Character.toString(character)
                        : "\\u" + hexFormat.formatted(character))
                .collect(Collectors.joining());
    }

    /**
     * Returns the base64 characters that depend only on the text, when it starts {@code offset} bytes into a group of
     * three.
     */
    private static String inBase64(String text, int offset) {
        byte[] bytes = (" ".repeat(offset) + text).getBytes(UTF_8);
        return Base64.getEncoder().encodeToString(bytes).substring(Math.ceilDiv(offset * 8, 6), bytes.length * 8 / 6);
    }
}
