package dev.firepit.sandbox.recording;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A command or a cell, as the catalog stores it. It has no field for variables or input, which may hold secrets.
 *
 * @param argv a command's; a cell has {@code code}
 * @param truncated whether the end of either was left out
 */
@RegisterForReflection
public record RecordedCommand(
        String via,
        @Nullable List<String> argv,
        @Nullable String code,
        @Nullable String language,
        @Nullable String context,
        boolean truncated,
        String user,
        @Nullable String cwd,
        @Nullable Integer pid,
        boolean pty) {
    /** The types of their lines. */
    public static final String COMMAND = "command";

    public static final String CELL = "cell";
}
