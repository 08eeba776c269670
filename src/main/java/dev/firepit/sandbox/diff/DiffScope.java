package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.util.Arrays;
import java.util.List;

/** The subtree to compare, and how many differences to list at most. */
public record DiffScope(String path, int limit) {
    private static final int MAX_ITEMS = 100_000;
    static final int PATH_MAX = 4095;
    private static final int NAME_MAX = 255;

    public DiffScope {
        List<String> names = Arrays.stream(path.split("/", -1))
                .filter(name -> !name.isEmpty() && !name.equals("."))
                .toList();
        if (!path.startsWith("/") || names.contains("..")) {
            throw FirepitException.invalid("path", "must start with '/' and hold no '..'");
        }
        path = "/" + String.join("/", names);
        if (bytes(path) > PATH_MAX || names.stream().anyMatch(name -> bytes(name) > NAME_MAX)) {
            throw FirepitException.invalid(
                    "path", "is too long; Linux takes %d bytes, and %d for a name".formatted(PATH_MAX, NAME_MAX));
        }
        if (limit < 1 || limit > MAX_ITEMS) {
            throw FirepitException.invalid("limit", "must be from 1 to " + MAX_ITEMS);
        }
    }

    private static int bytes(String text) {
        return text.getBytes(UTF_8).length;
    }
}
