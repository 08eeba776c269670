package dev.firepit.base.error;

import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Formats the commands in messages to match how this installation is run, so that a user can paste them. */
public final class Hint {
    // These variables choose the installation that a command acts on, and may have been set for one command only.
    private static final List<String> TARGETS =
            List.of("FIREPIT_CONFIG", "FIREPIT_DATA_DIR", "FIREPIT_CACHE_DIR", "FIREPIT_URL");

    private Hint() {}

    /** The command to type for these arguments. {@code scripts/run} sets the property to its own path. */
    public static String command(String arguments) {
        String program = Objects.requireNonNullElse(System.getProperty("firepit.command"), "firepit");
        return command(System.getenv(), program, arguments);
    }

    static String command(Map<String, String> environment, String program, String arguments) {
        var line = new StringBuilder();
        for (String name : TARGETS) {
            String value = environment.get(name);
            if (value != null) {
                line.append(name).append('=').append(quoted(value)).append(' ');
            }
        }
        return line + quoted(program) + " " + arguments;
    }

    private static String quoted(String word) {
        return word.matches("[\\w./:+-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }
}
