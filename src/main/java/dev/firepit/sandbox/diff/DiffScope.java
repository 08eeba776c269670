package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.util.Arrays;
import java.util.List;

/**
 * The subtree to compare, and how many differences to list at most.
 *
 * @param excludes patterns of what to leave out, as if they were the lines of a {@code .gitignore} at the path
 * @param gitignore whether to leave out {@code .git}, and what the {@code .gitignore} files under the path name
 */
public record DiffScope(String path, int limit, List<String> excludes, boolean gitignore) {
    static final int PATH_MAX = 4095;

    private static final int MAX_ITEMS = 100_000;
    private static final int NAME_MAX = 255;
    private static final int MAX_SHOWN_LENGTH = 300;

    public DiffScope {
        List<String> names = Arrays.stream(path.split("/", -1))
                .filter(name -> !name.isEmpty() && !name.equals("."))
                .toList();
        if (!path.startsWith("/") || names.contains("..")) {
            throw FirepitException.invalid("path", "must start with '/' and hold no '..'");
        }
        path = "/" + String.join("/", names);
        if (raw(path).length() > PATH_MAX
                || names.stream().anyMatch(name -> raw(name).length() > NAME_MAX)) {
            throw FirepitException.invalid(
                    "path", "is too long; Linux takes %d bytes, and %d for a name".formatted(PATH_MAX, NAME_MAX));
        }
        if (limit < 1 || limit > MAX_ITEMS) {
            throw FirepitException.invalid("limit", "must be from 1 to " + MAX_ITEMS);
        }
        excludes = List.copyOf(excludes);
        for (String pattern : excludes) {
            boolean neverMatches = pattern.contains("\n") || pattern.startsWith("./") || pattern.startsWith("../");
            if (neverMatches || IgnorePattern.parse(raw(pattern)).isEmpty()) {
                throw FirepitException.invalid(
                        "exclude",
                        "'%s' matches nothing; write it like a line of .gitignore, such as *.log or /build/"
                                .formatted(printable(pattern)));
            }
        }
    }

    /** The path in ISO 8859-1, and empty for the root. */
    String rawPath() {
        return path.equals("/") ? "" : raw(path);
    }

    IgnoreList excluded() {
        return IgnoreList.NONE.with(rawPath(), raw(String.join("\n", excludes)));
    }

    /** Shortens a path and replaces its control characters, so that it is safe in a message. */
    static String printable(String text) {
        String safe = text.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", "?");
        return safe.codePointCount(0, safe.length()) > MAX_SHOWN_LENGTH
                ? safe.substring(0, safe.offsetByCodePoints(0, MAX_SHOWN_LENGTH)) + "..."
                : safe;
    }

    private static String raw(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }
}
