package dev.firepit.app.server;

import dev.firepit.fleet.cluster.CapacityReporter;
import dev.firepit.fleet.cluster.ForeignChangeFollower;
import dev.firepit.fleet.cluster.HostDrainer;
import dev.firepit.sandbox.template.TemplateSnapshots;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Reports this host's capacity to the fleet, and starts the periodic jobs of a fleet's host. */
@Singleton
record FleetJobsPhase(
        CapacityReporter capacity,
        TemplateSnapshots templateSnapshots,
        HostDrainer drainer,
        ForeignChangeFollower foreignChanges,
        BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        capacity.report();
        templateSnapshots.renewHolds();
        jobs.repeatWhileBusy("reporting to the fleet", 250, Duration.ofSeconds(2), capacity::report);
        jobs.repeat("holding templates", 60_000, templateSnapshots::renewHolds);
        jobs.repeat("moving sandboxes", 500, drainer::step);
        jobs.repeat("following other hosts' changes to sandboxes", 5000, foreignChanges::follow);
    }
}
