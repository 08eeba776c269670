package dev.firepit.app.server;

import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import dev.firepit.sandbox.upkeep.MetricsSampler;
import jakarta.inject.Singleton;

/** Adopts the VMs that the last server left running, and starts to watch them and the disk. */
@Singleton
record RecoveryPhase(
        Settings settings,
        StartupRecovery recovery,
        MachineJobs machineJobs,
        MetricsSampler metrics,
        DiskSpaceJobs diskSpace)
        implements StartupPhase {

    @Override
    public void run() {
        recovery.run();
        machineJobs.start(metrics::sample);
        ParkSettings.save(settings);
        diskSpace.start();
    }
}
