package dev.firepit.app.server;

import dev.firepit.base.catalog.fleet.LockTable;
import jakarta.inject.Singleton;

/** Picks one host of a fleet for the housekeeping that the whole catalog needs only once. */
@Singleton
record HousekeepingLock(LockTable locks) {
    /** Returns a step that does nothing unless this host holds the lock. */
    Runnable onOneHost(Runnable step) {
        return () -> {
            if (locks.tryAcquire("housekeeping")) {
                step.run();
            }
        };
    }
}
