package dev.firepit.app.server;

import dev.firepit.sandbox.history.HistoryTrimmer;
import dev.firepit.sandbox.recording.HistoryLog;
import jakarta.inject.Singleton;

/** Starts the jobs that write sandboxes' histories and keep them within their limits. */
@Singleton
record HistoryJobsPhase(
        HistoryLog log,
        HistoryTrimmer trimmer,
        HousekeepingLock housekeeping,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {
    @Override
    public void run() {
        shutdown.add(log::flush);
        jobs.whenDue("writing the histories", log.flushTrigger(), log::flush);
        jobs.repeatWhileBusy("trimming the histories", 2000, housekeeping.onOneHost(trimmer::trim));
    }
}
