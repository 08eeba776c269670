package dev.firepit.app.server;

import dev.firepit.base.host.PeriodicJob;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Starts periodic jobs, each of which runs until the server stops. */
@Singleton
record BackgroundJobs(ShutdownSteps shutdown) {
    void repeat(String name, long pauseMillis, Runnable step) {
        var job = new PeriodicJob(name, Duration.ofMillis(pauseMillis), step);
        shutdown.add(job::close);
    }
}
