package dev.firepit.volume;

import static dev.firepit.base.error.ErrorCode.DIRECTORY_NOT_EMPTY;
import static dev.firepit.base.error.ErrorCode.FILE_EXISTS;
import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.IS_A_DIRECTORY;
import static dev.firepit.base.error.ErrorCode.NOT_A_DIRECTORY;
import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;
import static dev.firepit.base.error.ErrorCode.VOLUME_FULL;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ErrnoException;
import java.io.IOException;

/** Turns the failure of a call on a volume's files into the error that a client gets. */
final class VolumeErrors {
    private VolumeErrors() {}

    /** For a failure of the volume as a whole. {@code step} completes the words "couldn't". */
    static FirepitException of(String step, IOException failure) {
        String message = "couldn't %s: %s".formatted(step, failure.getMessage());
        return switch (errnoOf(failure)) {
            case ErrnoException.ENOSPC -> new FirepitException(VOLUME_FULL, message);
            case ErrnoException.EDQUOT -> new FirepitException(QUOTA_EXCEEDED, message);
            case ErrnoException.EROFS, ErrnoException.ENAMETOOLONG, ErrnoException.EMLINK ->
                new FirepitException(WRONG_STATE, message);
            default -> FirepitException.couldNot(step, failure);
        };
    }

    /** For a failure at a path that the client gave. {@code verb} completes the words "couldn't", before the path. */
    static FirepitException at(Object path, String verb, IOException failure) {
        return switch (errnoOf(failure)) {
            case ErrnoException.ENOENT, ErrnoException.ESTALE ->
                new FirepitException(FILE_NOT_FOUND, "'%s' doesn't exist in the volume".formatted(path));
            case ErrnoException.EEXIST -> new FirepitException(FILE_EXISTS, "'%s' exists already".formatted(path));
            case ErrnoException.EISDIR -> new FirepitException(IS_A_DIRECTORY, "'%s' is a folder".formatted(path));
            case ErrnoException.ENOTDIR ->
                new FirepitException(NOT_A_DIRECTORY, "'%s', or a part of that path, isn't a folder".formatted(path));
            case ErrnoException.ENOTEMPTY ->
                new FirepitException(DIRECTORY_NOT_EMPTY, "the folder '%s' isn't empty".formatted(path));
            case ErrnoException.ELOOP ->
                FirepitException.invalid(
                        "path",
                        "'%s' is or passes through a symbolic link, and the host follows none in a volume; give the path that it leads to"
                                .formatted(path));
            default -> of("%s '%s'".formatted(verb, path), failure);
        };
    }

    private static int errnoOf(IOException failure) {
        return failure instanceof ErrnoException known ? known.errno() : 0;
    }
}
