package dev.firepit.volume.nfs;

import java.io.IOException;

/** Ends an operation with a status for the guest. */
final class NfsException extends IOException {
    private static final long serialVersionUID = 1;

    private final NfsStatus status;

    NfsException(NfsStatus status) {
        super(status.name());
        this.status = status;
    }

    NfsStatus status() {
        return status;
    }

    /** These are ordinary answers, and too frequent to pay for a stack trace. */
    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }
}
