package dev.firepit.build.jobs;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One of {@link BuildSource.Steps}. A forced step runs even if it is cached, and so do all steps after it. */
public record BuildStep(Action action, boolean forced) {
    public sealed interface Action {}

    public record Run(String script, @Nullable String user) implements Action {}

    /** Copies the whole upload, which holds the files that the client selected with the pattern. */
    public record CopyFiles(
            String upload,
            String pattern,
            String destination,
            @Nullable String owner,
            @Nullable String mode) implements Action {}

    /** Values may hold {@code $VARIABLE}. */
    public record SetEnv(Map<String, String> variables) implements Action {}

    public record SetWorkdir(String path) implements Action {}

    /** Switches the user, and creates the account if it is missing. */
    public record SetUser(String name) implements Action {}
}
