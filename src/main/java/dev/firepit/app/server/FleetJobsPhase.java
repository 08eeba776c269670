package dev.firepit.app.server;

import dev.firepit.fleet.cluster.CapacityReporter;
import dev.firepit.fleet.cluster.HostDrainer;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import dev.firepit.sandbox.template.TemplateSnapshots;
import jakarta.inject.Singleton;

/** Reports this host's capacity to the fleet, and starts the periodic jobs of a fleet's host. */
@Singleton
record FleetJobsPhase(
        CapacityReporter capacity,
        TemplateSnapshots templateSnapshots,
        HostDrainer drainer,
        StartupRecovery recovery,
        BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        capacity.report();
        templateSnapshots.renewHolds();
        jobs.repeat("reporting to the fleet", 250, capacity::report);
        jobs.repeat("holding templates", 60_000, templateSnapshots::renewHolds);
        jobs.repeat("moving sandboxes", 500, drainer::step);
        jobs.repeat("ending VMs that other hosts have taken", 5000, recovery::endUnowned);
    }
}
