package dev.firepit.cli;

import static dev.firepit.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;

/** Checks an id before it goes into a route, where an empty one or {@code ..} would name another route. */
final class SandboxIds {
    private SandboxIds() {}

    static boolean isWellFormed(String id) {
        return id.matches("[a-z0-9]+");
    }

    static String check(String id) {
        if (!isWellFormed(id)) {
            throw new FirepitException(
                    SANDBOX_NOT_FOUND, "'%s' is no sandbox id; `%s` lists them".formatted(id, Hint.command("ls")));
        }
        return id;
    }
}
