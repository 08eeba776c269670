package dev.firepit.app.server;

import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;

/** Adopts the VMs that the last server left running, and starts to watch them and the disk. */
@Singleton
record RecoveryPhase(
        Settings settings,
        StartupRecovery recovery,
        MachineService machines,
        DiskSpaceJobs diskSpace,
        BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        recovery.run();
        jobs.repeat("watching the VMMs", MachineService.WATCHDOG_PERIOD.toMillis(), machines::runWatchdogs);
        ParkSettings.save(settings);
        diskSpace.start();
    }
}
