package dev.firepit.cli;

import dev.firepit.client.Event;
import dev.firepit.error.FirepitException;

/** The statuses that aren't a command's own. They follow {@code docker exec}, {@code timeout} and the shell. */
final class ExitStatus {
    static final int TIMED_OUT = 124;
    static final int FIREPIT_FAILED = 125;
    static final int NOT_EXECUTABLE = 126;
    static final int NOT_FOUND = 127;
    static final int KILLED = 128 + 9;
    static final int BROKEN_PIPE = 128 + 13;

    private ExitStatus() {}

    static int of(Event.Exit exit) {
        if (exit.timedOut()) {
            Screen.note("the command was killed at its timeout");
            return TIMED_OUT;
        }
        return exit.exitCode();
    }

    static int of(FirepitException failure, int otherwise) {
        return switch (failure.code()) {
            case COMMAND_NOT_EXECUTABLE -> NOT_EXECUTABLE;
            case COMMAND_NOT_FOUND -> NOT_FOUND;
            default -> otherwise;
        };
    }
}
