package dev.firepit.sandbox;

import static dev.firepit.base.error.ErrorCode.NOT_READY;

import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;

/** Whether sandboxes can be served: from when {@code base} can be created until the server begins to stop. */
@Singleton
public final class Readiness {
    private volatile boolean ready;

    public boolean isReady() {
        return ready;
    }

    public void set(boolean ready) {
        this.ready = ready;
    }

    public void require() {
        if (!ready) {
            throw new FirepitException(NOT_READY, "the server is starting or stopping; try again when /health is 200");
        }
    }
}
