package dev.firepit.app.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

/** The {@code firepit completion} command. */
@Command(name = "completion", description = "Prints the completion script for bash and zsh.")
final class CompletionCommand implements Runnable {
    @Override
    public void run() {
        System.out.print(AutoComplete.bash("firepit", FirepitCommand.parser()));
    }
}
