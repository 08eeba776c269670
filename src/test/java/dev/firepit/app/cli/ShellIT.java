package dev.firepit.app.cli;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives the command line through a real pseudo-terminal, which {@code script} makes. */
@ExtendWith(Lab.class)
class ShellIT {
    private static final String SESSION = """
            stty cols 91 rows 31; before=$(stty -g); echo "device $(tty) ."
            "$FIREPIT" $ARGUMENTS
            echo "status $?"; [ "$before" = "$(stty -g)" ] && echo restored
            """;

    @ParameterizedTest
    @ValueSource(strings = {"shell ID", "exec -it ID bash"})
    void keysAndSizesReachTheGuestAndTheTerminalIsRestored(String arguments, LabServer server, LabSandbox sandbox)
            throws IOException, InterruptedException {
        var command = server.command().command("script", "-qec", SESSION, "/dev/null");
        command.environment().put("SHELL", "/bin/bash");
        command.environment().put("FIREPIT", LabServer.binary());
        command.environment().put("ARGUMENTS", arguments.replace("ID", sandbox.id()));

        try (var terminal = new RunningCli(command)) {
            terminal.awaitPrinted("user@");
            terminal.type("sh -c 'while :; do stty size; sleep 0.3; done'\r");
            terminal.awaitPrinted("31 91");

            String device = terminal.printed().replaceFirst("(?s).*?device (\\S+) .*", "$1");
            CommandResult.of("stty", "-F", device, "cols", "123", "rows", "45").succeeded();
            terminal.awaitPrinted("45 123");

            terminal.type("\003");
            terminal.awaitPrinted("^C");
            terminal.type("exit $(($? + 1))\r");
            terminal.awaitPrinted("status 131");
            terminal.awaitPrinted("restored");
            terminal.awaitExit(0);
        }
    }
}
