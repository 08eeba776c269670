package dev.firepit.sandbox.recording;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A change of a file that a client asked for, as the catalog stores it.
 *
 * @param count how many files and links were unpacked; {@code names} has the first of them
 * @param error the code of the error, if it failed
 */
@RegisterForReflection
public record RecordedFileChange(
        String via,
        String action,
        String user,
        String path,
        @Nullable String to,
        @Nullable Long size,
        @Nullable Long count,
        @Nullable List<String> names,
        @Nullable String error) {
    /** The type of its line. */
    public static final String FILE = "file";
}
