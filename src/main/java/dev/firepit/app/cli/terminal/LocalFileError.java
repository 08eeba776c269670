package dev.firepit.app.cli.terminal;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;

/** Describes a failure on the user's own files, where the server's advice about its data folder would mislead. */
public final class LocalFileError {
    private LocalFileError() {}

    public static FirepitException couldNot(String step, IOException cause) {
        String reason = switch (cause) {
            case AccessDeniedException denied -> denied.getFile() + ": permission denied";
            case NoSuchFileException missing -> missing.getFile() + ": no such file or folder";
            default -> String.valueOf(cause.getMessage());
        };
        return new FirepitException(HOST_FAULT, "couldn't %s: %s".formatted(step, reason), cause);
    }
}
