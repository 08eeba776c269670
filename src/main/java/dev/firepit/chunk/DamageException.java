package dev.firepit.chunk;

import java.io.IOException;

/** What was stored is missing, or isn't what was written. */
public final class DamageException extends IOException {
    private static final long serialVersionUID = 1;

    public DamageException(String message) {
        super(message);
    }

    public DamageException(String message, Throwable cause) {
        super(message, cause);
    }
}
