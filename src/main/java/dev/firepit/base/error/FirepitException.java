package dev.firepit.base.error;

import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A refusal or failure whose message gives the cause and the remedy in one sentence, fit to show as it is. */
public final class FirepitException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final ErrorCode code;
    private final @Nullable String field;
    private long retrySeconds = 1;

    public FirepitException(ErrorCode code, String message) {
        this(code, message, null, null);
    }

    public FirepitException(ErrorCode code, String message, Throwable cause) {
        this(code, message, null, cause);
    }

    private FirepitException(ErrorCode code, String message, @Nullable String field, @Nullable Throwable cause) {
        super(message, cause);
        this.code = code;
        this.field = field;
    }

    /** A refusal of one request field; the message reads {@code field: problem}. */
    public static FirepitException inField(ErrorCode code, String field, String problem) {
        return new FirepitException(code, field + ": " + problem, field, null);
    }

    public static FirepitException invalid(String field, String problem) {
        return inField(ErrorCode.INVALID_REQUEST, field, problem);
    }

    /** Describes a failed I/O operation on the host. {@code step} completes the message "couldn't …". */
    public static FirepitException couldNot(String step, IOException cause) {
        if (isDiskFull(cause)) {
            return new FirepitException(
                    ErrorCode.STORE_FULL,
                    "couldn't %s: the host's disk is full; delete sandboxes or checkpoints, or make room"
                            .formatted(step),
                    cause);
        }
        // The JDK's subclasses give only the path as their message.
        String kind =
                cause.getClass() == IOException.class ? "" : cause.getClass().getSimpleName() + " ";
        return new FirepitException(
                ErrorCode.HOST_FAULT, "couldn't %s: %s%s".formatted(step, kind, cause.getMessage()), cause);
    }

    /** Describes an interrupted wait, and restores the thread's interrupt flag. */
    public static FirepitException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new FirepitException(ErrorCode.NOT_READY, "the operation was interrupted; try again", cause);
    }

    public static boolean isDiskFull(IOException failure) {
        return String.valueOf(failure.getMessage()).contains("No space left on device");
    }

    public ErrorCode code() {
        return code;
    }

    /** Says when trying again may work, where that is known. */
    public FirepitException retryIn(Duration wait) {
        retrySeconds = Math.max(1, Math.ceilDiv(wait.toMillis(), 1000));
        return this;
    }

    /** Returns the seconds to wait before a retry, if the error is a temporary one. */
    public OptionalLong retryAfter() {
        boolean temporary = code.status() == 429 || code.status() == 503 || code == ErrorCode.STORE_FULL;
        return temporary ? OptionalLong.of(retrySeconds) : OptionalLong.empty();
    }

    public Optional<String> field() {
        return Optional.ofNullable(field);
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
