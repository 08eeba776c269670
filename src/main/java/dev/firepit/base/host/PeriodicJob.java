package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/**
 * Repeats a step on a virtual thread of its own. After a failure the step runs again as usual, and the same failure is
 * not logged twice in a row.
 */
public final class PeriodicJob implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(PeriodicJob.class);

    private final CountDownLatch stop = new CountDownLatch(1);
    private final Thread thread;

    public PeriodicJob(String name, Duration pause, Runnable step) {
        thread = Thread.ofVirtual().name(name).start(() -> repeat(name, pause, step));
    }

    private void repeat(String name, Duration pause, Runnable step) {
        String lastFailure = "";
        try {
            while (!stop.await(pause.toMillis(), TimeUnit.MILLISECONDS)) {
                try {
                    step.run();
                    lastFailure = "";
                } catch (RuntimeException | Error e) {
                    if (!e.toString().equals(lastFailure)) {
                        logFailure(name, e);
                    }
                    lastFailure = e.toString();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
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
        stop.countDown();
        try {
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
