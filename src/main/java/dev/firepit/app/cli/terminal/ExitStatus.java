package dev.firepit.app.cli.terminal;

import dev.firepit.app.client.ExecEvent;
import dev.firepit.base.error.FirepitException;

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
