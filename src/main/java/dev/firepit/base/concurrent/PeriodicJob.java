package dev.firepit.base.concurrent;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;
import org.jboss.logging.Logger;

/**
 * Repeats a step on a virtual thread of its own, whether or not it has work. Where an event can say that there is some,
 * use a {@link TriggeredJob}, which costs an idle server nothing.
 */
public final class PeriodicJob implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(PeriodicJob.class);

    private final TriggeredJob job;

    public PeriodicJob(String name, Duration pause, Runnable step) {
        var trigger = new Trigger();
        trigger.fireWithin(pause);
        job = new TriggeredJob(name, trigger, pause, () -> {
            step.run();
            trigger.fireWithin(pause);
        });
    }

    /** Runs a step whose failure must not hold up what follows. */
    public static void runAndLogFailure(String what, Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            logFailure(what, e);
        }
    }

    /** Logs a failure that no caller can receive. Only an unexpected exception is logged with its stack trace. */
    public static void logFailure(String what, Throwable failure) {
        LOG.warnf(failure instanceof FirepitException ? null : failure, "%s: %s", what, failure.getMessage());
    }

    /** Stops the job, and waits for a step that is in progress. */
    @Override
    public void close() {
        job.close();
    }
}
