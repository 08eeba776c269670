package dev.firepit.cli;

import static dev.firepit.error.ErrorCode.CHECKPOINT_NOT_FOUND;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;

/** Checks an id before it goes into a route, like {@link SandboxIds}. */
final class CheckpointIds {
    private CheckpointIds() {}

    static String check(String id) {
        if (!SandboxIds.isWellFormed(id)) {
            throw new FirepitException(
                    CHECKPOINT_NOT_FOUND,
                    "'%s' is no checkpoint id; `%s` lists them".formatted(id, Hint.command("checkpoint ls")));
        }
        return id;
    }
}
