package dev.firepit.sandbox.diff;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The patterns that apply in a folder. The last one that matches decides, and an inner folder's come after an outer's.
 *
 * @param folder where {@code patterns} are anchored, in ISO 8859-1 and empty for the root
 */
record IgnoreList(
        String folder,
        List<IgnorePattern> patterns,
        @Nullable IgnoreList outer) {
    static final IgnoreList NONE = new IgnoreList("", List.of(), null);

    /** Adds the lines of a {@code .gitignore} in that folder, given in ISO 8859-1. */
    IgnoreList with(String inner, String text) {
        String lines = text.startsWith("\357\273\277") ? text.substring(3) : text;
        return new IgnoreList(
                inner,
                Arrays.stream(lines.split("\r?\n", -1))
                        .flatMap(line -> IgnorePattern.parse(line).stream())
                        .toList(),
                this);
    }

    /** The path must be under this list's folder. Its parents aren't checked, since a walk doesn't enter those. */
    boolean ignores(String path, boolean isFolder) {
        for (IgnoreList list = this; list != null; list = list.outer) {
            if (list.patterns.isEmpty()) {
                continue;
            }
            List<String> names =
                    List.of(path.substring(list.folder.length() + 1).split("/", -1));
            for (IgnorePattern pattern : list.patterns.reversed()) {
                if (pattern.matches(names, isFolder)) {
                    return !pattern.isNegated();
                }
            }
        }
        return false;
    }
}
