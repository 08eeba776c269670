package dev.firepit.vm.chunk;

import java.io.IOException;

/** Reports that stored data is missing, or differs from what was written. */
public final class CorruptDataException extends IOException {
    private static final long serialVersionUID = 1;

    public CorruptDataException(String message) {
        super(message);
    }

    public CorruptDataException(String message, Throwable cause) {
        super(message, cause);
    }
}
