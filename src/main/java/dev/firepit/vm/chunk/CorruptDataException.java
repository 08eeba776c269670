package dev.firepit.vm.chunk;

import java.io.IOException;

/** What was stored is missing, or isn't what was written. */
public final class CorruptDataException extends IOException {
    private static final long serialVersionUID = 1;

    public CorruptDataException(String message) {
        super(message);
    }

    public CorruptDataException(String message, Throwable cause) {
        super(message, cause);
    }
}
