package dev.firepit.http.core;

import io.quarkus.runtime.ApplicationLifecycleManager;

/** Tells a client that left from one whose connection the server closed as it stopped. */
final class ShutdownFlag {
    private ShutdownFlag() {}

    /** Quarkus closes its connections before it fires its shutdown event, so no observer would know in time. */
    static boolean hasBegun() {
        return ApplicationLifecycleManager.isVmShuttingDown();
    }
}
