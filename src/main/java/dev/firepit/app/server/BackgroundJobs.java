package dev.firepit.app.server;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.concurrent.TriggeredJob;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Starts background jobs, each of which runs until the server stops. */
@Singleton
record BackgroundJobs(ShutdownSteps shutdown, ServerActivity activity) {
    private static final Duration RETRY_DELAY = Duration.ofMillis(500);

    /** Runs the step once at the start, and then whenever the trigger is due. */
    void whenDue(String name, Trigger trigger, Runnable step) {
        trigger.fireWithin(Duration.ZERO);
        shutdown.add(new TriggeredJob(name, trigger, RETRY_DELAY, step)::close);
    }

    /** Tries the step in the background until it succeeds. */
    void once(String name, Runnable step) {
        whenDue(name, new Trigger(), step);
    }

    /** Repeats the step at this pace while the server is {@linkplain ServerActivity busy}, and otherwise seldom. */
    void repeatWhileBusy(String name, long pauseMillis, Runnable step) {
        repeatWhileBusy(name, pauseMillis, ServerActivity.IDLE_PAUSE, step);
    }

    void repeatWhileBusy(String name, long pauseMillis, Duration idlePause, Runnable step) {
        shutdown.add(activity.repeat(name, Duration.ofMillis(pauseMillis), idlePause, step)::close);
    }

    /** Repeats the step even on an idle server. */
    void repeat(String name, long pauseMillis, Runnable step) {
        var job = new PeriodicJob(name, Duration.ofMillis(pauseMillis), step);
        shutdown.add(job::close);
    }
}
