package dev.firepit.app.server;

import dev.firepit.sandbox.lifecycle.ShutdownSuspender;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;

/** Suspends every running sandbox. The API never opens, so no client can start another meanwhile. */
@Singleton
record ParkPhase(MachineService machines, ShutdownSuspender suspender, StartupMigration migration, BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        jobs.repeat("watching the VMMs", MachineService.WATCHDOG_PERIOD.toMillis(), machines::runWatchdogs);
        // Only the migrated catalog will name their snapshots. With no sandbox to park, an upgrade can still be undone.
        suspender.parkAll(migration::finish);
    }
}
