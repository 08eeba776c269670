package dev.firepit.app.cli.options;

import static dev.firepit.base.error.ErrorCode.CHECKPOINT_NOT_FOUND;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;

/** Checks an id before it goes into a route, like {@link SandboxIds}. */
public final class CheckpointIds {
    private CheckpointIds() {}

    public static String check(String id) {
        if (!SandboxIds.isWellFormed(id)) {
            throw new FirepitException(
                    CHECKPOINT_NOT_FOUND,
                    "'%s' is no checkpoint id; `%s` lists them".formatted(id, Hint.command("checkpoint ls")));
        }
        return id;
    }
}
