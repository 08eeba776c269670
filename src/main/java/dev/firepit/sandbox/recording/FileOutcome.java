package dev.firepit.sandbox.recording;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a change of a file ended, as the catalog stores it. One that a killed server left gets {@link
 * CommandOutcome#UNKNOWN}, which reads as this too.
 *
 * @param count how many files and links were unpacked; {@code names} has the first of them
 * @param error the code of the error, if it failed
 */
@RegisterForReflection
public record FileOutcome(
        String state,
        @Nullable Long size,
        @Nullable Long count,
        @Nullable List<String> names,
        @Nullable String error) {
    public static final String ENDED = "ended";

    public static final FileOutcome RUNNING = new FileOutcome("running", null, null, null, null);
    public static final FileOutcome UNKNOWN = new FileOutcome("unknown", null, null, null, null);
}
