package dev.firepit.build.jobs;

import dev.firepit.build.dockerfile.Glob;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One of {@link BuildSource.Steps}. A forced step runs even if it is cached, and so do all steps after it. */
public record BuildStep(Action action, boolean forced) {
    public sealed interface Action {}

    public record Run(String script, @Nullable String user) implements Action {}

    /** Copies from an upload that holds only the files that the client selected with the pattern. */
    public record CopyFiles(
            String upload,
            String pattern,
            String destination,
            @Nullable String owner,
            @Nullable String mode) implements Action {
        /** The part of the pattern before its first wildcard. Everything that the upload holds under it is copied. */
        String source() {
            return Glob.partsOf(pattern).stream()
                    .takeWhile(part -> !Glob.hasWildcard(part) && !part.contains("{"))
                    .collect(Collectors.joining("/"));
        }
    }

    /** Values may hold {@code $VARIABLE}. */
    public record SetEnv(Map<String, String> variables) implements Action {}

    public record SetWorkdir(String path) implements Action {}

    /** Switches the user, and creates the account if it is missing. */
    public record SetUser(String name) implements Action {}
}
