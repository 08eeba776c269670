package dev.firepit.app.server;

import dev.firepit.base.error.Undo;
import jakarta.inject.Singleton;

/**
 * The steps that stop the server, which run in the reverse order of their registration. The lock of {@link
 * ServerLifecycle} guards them.
 */
@Singleton
final class ShutdownSteps {
    private final Undo steps = new Undo();

    void add(Runnable step) {
        steps.add(step);
    }

    /** Runs every step even if some fail, and then throws the first failure. */
    void run() {
        steps.close();
    }
}
