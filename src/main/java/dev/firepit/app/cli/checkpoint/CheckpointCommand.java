package dev.firepit.app.cli.checkpoint;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit checkpoint} command and its subcommands. */
@Command(
        name = "checkpoint",
        description = "Saves a sandbox's state and prints the checkpoint's id; also lists, keeps and deletes them.",
        subcommands = {
            CheckpointCommand.Create.class,
            CheckpointLsCommand.class,
            CheckpointKeepCommand.class,
            CheckpointRmCommand.class
        })
public final class CheckpointCommand implements Runnable {
    @Mixin
    CheckpointOptions options = new CheckpointOptions();

    @Parameters(arity = "0..1", paramLabel = "ID", description = "The sandbox.")
    @Nullable
    String id;

    @Override
    public void run() {
        if (id == null) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "name the sandbox to checkpoint; see `%s`".formatted(Hint.command("checkpoint --help")));
        }
        options.take(id);
    }

    @Command(name = "create", description = "Saves a sandbox's state, as `checkpoint ID` does.")
    static final class Create implements Runnable {
        @Mixin
        CheckpointOptions options = new CheckpointOptions();

        @Parameters(paramLabel = "ID", description = "The sandbox.")
        String id = "";

        @Override
        public void run() {
            options.take(id);
        }
    }
}
