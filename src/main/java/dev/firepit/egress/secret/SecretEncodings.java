package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The forms in which a server may be expected to send a text back. */
public final class SecretEncodings {
    /** A shorter one would be found in text that merely happens to hold it. */
    private static final int SHORTEST = 8;

    private SecretEncodings() {}

    public static List<String> of(String text) {
        if (text.length() < SHORTEST) {
            return List.of();
        }
        return Stream.of(text, inBase64(text, 0), inBase64(text, 1), inBase64(text, 2))
                .flatMap(SecretEncodings::escaped)
                .distinct()
                .toList();
    }

    /** A colon may stand in a path, where some APIs insist on it. */
    static String inUrl(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20").replace("%3A", ":");
    }

    /** As it is, in URLs, and in the JSON of most libraries, of PHP, of Go, of Gson and of .NET. */
    private static Stream<String> escaped(String text) {
        String json = text.replace("\\", "\\\\").replace("\"", "\\\"");
        return Stream.of(
                text,
                inUrl(text),
                URLEncoder.encode(text, UTF_8),
                json,
                json.replace("/", "\\/"),
                byNumber(json, "<>&", "%04x"),
                byNumber(json, "<>&='", "%04x"),
                byNumber(text.replace("\\", "\\\\"), "<>&+'`\"", "%04X"));
    }

    private static String byNumber(String text, String characters, String digits) {
        return text.chars()
                .mapToObj(unit ->
                        characters.indexOf(unit) < 0 ? Character.toString(unit) : "\\u" + digits.formatted(unit))
                .collect(Collectors.joining());
    }

    /** The characters that the text alone decides, when it starts this far into a group of three bytes. */
    private static String inBase64(String text, int offset) {
        byte[] bytes = (" ".repeat(offset) + text).getBytes(UTF_8);
        return Base64.getEncoder().encodeToString(bytes).substring(Math.ceilDiv(offset * 8, 6), bytes.length * 8 / 6);
    }
}
