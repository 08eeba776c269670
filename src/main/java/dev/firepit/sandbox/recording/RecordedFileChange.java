package dev.firepit.sandbox.recording;

import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/** A change of a file that a client asked for, as the catalog stores it. */
@RegisterForReflection
public record RecordedFileChange(
        String via,
        String action,
        String user,
        String path,
        @Nullable String to) {
    /** The type of its line. */
    public static final String FILE = "file";
}
