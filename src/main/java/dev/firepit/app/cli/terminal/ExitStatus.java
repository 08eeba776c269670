package dev.firepit.app.cli.terminal;

import static dev.firepit.base.error.ErrorCode.COMMAND_NOT_EXECUTABLE;
import static dev.firepit.base.error.ErrorCode.COMMAND_NOT_FOUND;

import dev.firepit.app.client.ExecEvent;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;

/** The statuses that aren't a command's own. They follow {@code docker exec}, {@code timeout} and the shell. */
public final class ExitStatus {
    static final int TIMED_OUT = 124;
    public static final int FIREPIT_FAILED = 125;
    static final int NOT_EXECUTABLE = 126;
    static final int NOT_FOUND = 127;
    public static final int KILLED = 128 + 9;
    public static final int BROKEN_PIPE = 128 + 13;

    private ExitStatus() {}

    public static int of(ExecEvent.Exit exit) {
        if (exit.timedOut()) {
            Printer.note("the command was killed at its timeout");
            return TIMED_OUT;
        }
        if (exit.oomKilled()) {
            Printer.note("the command ran out of memory; give its sandbox more with --memory, as in `%s`"
                    .formatted(Hint.command("update ID --memory MIB --reboot")));
        }
        return exit.exitCode();
    }

    public static int of(FirepitException failure, int otherwise) {
        return switch (failure.code()) {
            case COMMAND_NOT_EXECUTABLE -> NOT_EXECUTABLE;
            case COMMAND_NOT_FOUND -> NOT_FOUND;
            default -> otherwise;
        };
    }
}
