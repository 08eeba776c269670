package dev.firepit.app.server;

import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.vm.machine.MachineMonitor;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;

/** The jobs that watch the VMMs, both while serving and while parking. */
@Singleton
record MachineJobs(MachineService machines, ServerActivity activity, BackgroundJobs jobs) {
    /** @param afterReadings runs after each measurement of the machines' use of CPU */
    void start(Runnable afterReadings) {
        MachineMonitor monitor = machines.monitor();
        jobs.whenDue("watching the active VMMs", monitor.checkTrigger(), () -> {
            activity.note();
            monitor.checkActive();
        });
        jobs.whenDue("reading the VMMs' CPU time", monitor.readingTrigger(), () -> {
            monitor.readCpuTimes();
            afterReadings.run();
        });
    }
}
