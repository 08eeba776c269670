package dev.firepit.base.rule;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A request's path, with the different ways in which servers might read it. Servers differ on escapes, case,
 * backslashes and dot segments. So a path is certainly under a prefix only if the strictest reading says so, and
 * possibly under it if the loosest does.
 */
public final class RequestPath {
    private static final Pattern ESCAPE = Pattern.compile("%([0-9a-fA-F]{2})");
    private static final Pattern UNRESERVED = Pattern.compile("[A-Za-z0-9._~-]");
    private static final Pattern PARAMETERS = Pattern.compile(";[^/]*");
    private static final Pattern SLASHES = Pattern.compile("[/\\\\]+");

    /** A dot segment, a control character, an overlong UTF-8 character or a {@code %u} escape. */
    private static final Pattern AMBIGUOUS =
            Pattern.compile("/\\.\\.? *([/;?#]|$)|[\\x00-\\x1f\\xc0\\xc1]|%u\\p{XDigit}{4}");

    private static final int MAX_DECODINGS = 3;

    private final String text;

    public RequestPath(String text) {
        this.text = text;
    }

    public String text() {
        return text;
    }

    boolean isSurelyUnder(String prefix) {
        return !isAmbiguous() && isUnder(strict(text), prefix);
    }

    boolean isPossiblyUnder(String prefix) {
        // Read loosely, a prefix such as /a%2F or /a/;x ends in a slash.
        String folder = loose(prefix);
        return isAmbiguous()
                || isUnder(loose(text), folder.endsWith("/") ? folder.substring(0, folder.length() - 1) : folder);
    }

    boolean isAmbiguous() {
        String decoded = decoded(text);
        return ESCAPE.matcher(decoded).find() || AMBIGUOUS.matcher(decoded).find();
    }

    /** Normalizes escapes in ways that can't change the path's meaning. */
    static String strict(String path) {
        return ESCAPE.matcher(path).replaceAll(escape -> {
            String character = Character.toString(Integer.parseInt(escape.group(1), 16));
            return UNRESERVED.matcher(character).matches()
                    ? character
                    : escape.group().toUpperCase(Locale.ROOT);
        });
    }

    private static String loose(String path) {
        String bare = PARAMETERS.matcher(decoded(path)).replaceAll("");
        return SLASHES.matcher(bare).replaceAll("/").toLowerCase(Locale.ROOT);
    }

    private static String decoded(String path) {
        String decoded = path;
        for (int i = 0; i < MAX_DECODINGS; i++) {
            decoded = ESCAPE.matcher(decoded)
                    .replaceAll(escape ->
                            Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 16))));
        }
        return decoded.replace('\\', '/');
    }

    private static boolean isUnder(String path, String prefix) {
        return path.startsWith(prefix) && (path.length() == prefix.length() || path.charAt(prefix.length()) == '/');
    }
}
