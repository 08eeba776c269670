package dev.firepit.build.jobs;

import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.dockerfile.IgnoreRules;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Narrows what one source of a COPY selects, as {@code --parents} and {@code --exclude} do. */
final class PathFilter {
    static final PathFilter ALL = new PathFilter(null, List.of());

    private final @Nullable Glob included;
    private final IgnoreRules excluded;
    private final String identity;
    private final @Nullable String requiredPath;

    /** Both kinds of pattern are relative to the source. Without {@code include}, all that isn't excluded is wanted. */
    PathFilter(@Nullable String include, List<String> excludes) {
        included = include == null ? null : new Glob(include);
        excluded = new IgnoreRules(excludes);
        requiredPath = include == null || Glob.hasWildcard(include) || excluded.ignores(include) ? null : include;
        identity = include == null && excludes.isEmpty() ? "" : "\n" + include + "\n" + String.join("\n", excludes);
    }

    /** A part of the step cache's key, which is empty if the filter lets everything through. */
    String identity() {
        return identity;
    }

    /** The path at which something must be found, because it was asked for without a wildcard. */
    Optional<String> requiredPath() {
        return Optional.ofNullable(requiredPath);
    }

    boolean wants(CopySource.Item item) {
        if (item.relativePath().isEmpty()) {
            return item.entry().isDirectory() || (included == null && !excluded.ignores(item.match()));
        }
        return (included == null || included.covers(Glob.partsOf(item.relativePath())))
                && !excluded.ignores(item.relativePath());
    }

    /** Whether anything inside the folder at this relative path may be wanted. */
    boolean enters(String folder) {
        return (included == null || included.mayReachInto(Glob.partsOf(folder)))
                && (!excluded.ignores(folder) || excluded.mayReincludeFrom(folder));
    }

    /** Passes on the wanted items. An unwanted folder is passed on too, just before the first wanted item in it. */
    Consumer<CopySource.Item> before(Consumer<CopySource.Item> reader) {
        var heldBack = new ArrayDeque<CopySource.Item>();
        return item -> {
            heldBack.removeIf(folder -> !item.relativePath().startsWith(folder.relativePath() + "/"));
            if (wants(item)) {
                heldBack.forEach(reader);
                heldBack.clear();
                reader.accept(item);
            } else if (item.entry().isDirectory()) {
                heldBack.add(item);
            }
        };
    }
}
