package dev.firepit.app.server;

import dev.firepit.sandbox.lifecycle.ShutdownSuspender;
import jakarta.inject.Singleton;

/** Suspends every running sandbox. The API never opens, so no client can start another meanwhile. */
@Singleton
record ParkPhase(MachineJobs machineJobs, ShutdownSuspender suspender, StartupMigration migration)
        implements StartupPhase {

    @Override
    public void run() {
        machineJobs.start(() -> {});
        // Only the migrated catalog will name their snapshots. With no sandbox to park, an upgrade can still be undone.
        suspender.parkAll(migration::finish);
    }
}
