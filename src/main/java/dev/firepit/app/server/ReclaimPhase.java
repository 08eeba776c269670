package dev.firepit.app.server;

import dev.firepit.build.jobs.BuildCleanup;
import dev.firepit.sandbox.template.ArtifactSweeper;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;

/** Deletes the snapshots, artifacts and builds that an earlier server left behind. An upgrade is final by then. */
@Singleton
record ReclaimPhase(
        TemplateSnapshots templateSnapshots,
        SnapshotPins pins,
        ArtifactSweeper artifacts,
        BuildCleanup builds,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        templateSnapshots.evictOutdated();
        // These look at every snapshot, so the start doesn't wait for them.
        jobs.once("reclaiming snapshots", () -> {
            pins.collectLeftovers();
            artifacts.run();
        });
        shutdown.add(builds::stop);
        builds.recover();
    }
}
