package dev.firepit.app.server;

import jakarta.inject.Singleton;

/** Has the store unmounted when {@code host join} ends, even if the fleet's catalog can't be opened. */
@Singleton
record ReleaseStorePhase(PreparedHost host, ShutdownSteps shutdown) implements StartupPhase {

    @Override
    public void run() {
        shutdown.add(() -> HostTeardown.releaseIfUnused(host.data()));
    }
}
