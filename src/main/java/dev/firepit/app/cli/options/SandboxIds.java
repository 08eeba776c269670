package dev.firepit.app.cli.options;

import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;

/** Checks an id before it goes into a route, where an empty one or {@code ..} would name another route. */
public final class SandboxIds {
    private SandboxIds() {}

    public static boolean isWellFormed(String id) {
        return id.matches("[a-z0-9]+");
    }

    public static String check(String id) {
        if (!isWellFormed(id)) {
            throw new FirepitException(
                    SANDBOX_NOT_FOUND, "'%s' is no sandbox id; `%s` lists them".formatted(id, Hint.command("ls")));
        }
        return id;
    }
}
