package dev.firepit.app.server;

import dev.firepit.base.catalog.volume.VolumeTable.Leftover;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.volume.VolumeMeter;
import dev.firepit.volume.VolumeService;
import dev.firepit.volume.VolumeSpace;
import jakarta.inject.Singleton;
import java.util.List;

/** Starts the jobs that count what volumes use, and deletes the folders of those that an earlier server left half done. */
@Singleton
record VolumeJobsPhase(
        VolumeService volumes, VolumeSpace space, VolumeMeter meter, BackgroundJobs jobs, ShutdownSteps shutdown)
        implements StartupPhase {
    @Override
    public void run() {
        List<Leftover> leftovers = volumes.leftovers();
        if (!leftovers.isEmpty()) {
            // A shared filesystem may hang, and neither the start nor a stop should wait for it.
            Thread.ofPlatform()
                    .daemon()
                    .start(() -> leftovers.forEach(folder ->
                            PeriodicJob.runAndLogFailure("deleting a volume's files", () -> volumes.remove(folder))));
        }
        shutdown.add(() -> PeriodicJob.runAndLogFailure("recording what volumes use", space::flush));
        jobs.whenDue("recording what volumes use", space.flushTrigger(), space::flush);
        meter.recover();
        jobs.whenDue("measuring volumes", meter.trigger(), meter::measureDue);
        shutdown.add(meter::stop);
    }
}
