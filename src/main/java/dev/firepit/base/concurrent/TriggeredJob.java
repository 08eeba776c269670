package dev.firepit.base.concurrent;

import dev.firepit.base.error.WaitLimit;
import java.time.Duration;

/**
 * Runs a step on a virtual thread of its own whenever its {@link Trigger} is due, and sleeps in between. A step that
 * fails runs again after a delay, and the same failure is not logged twice in a row.
 */
public final class TriggeredJob implements AutoCloseable {
    private final Trigger trigger;
    private final Thread thread;

    public TriggeredJob(String name, Trigger trigger, Duration retryDelay, Runnable step) {
        this.trigger = trigger;
        thread = Thread.ofVirtual().name(name).start(() -> run(name, retryDelay, step));
    }

    private void run(String name, Duration retryDelay, Runnable step) {
        String lastFailure = "";
        try {
            while (trigger.await()) {
                try {
                    step.run();
                    lastFailure = "";
                } catch (RuntimeException | Error e) {
                    if (!e.toString().equals(lastFailure)) {
                        PeriodicJob.logFailure(name, e);
                    }
                    lastFailure = e.toString();
                    trigger.fireWithin(retryDelay);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Stops the job, and waits for a step that is in progress. */
    @Override
    public void close() {
        close(WaitLimit.OPERATION.withRemedy("it seems to be stuck, so it is left running"));
    }

    /** A step that is stuck is only logged, so that whatever else must stop still does. */
    void close(WaitLimit limit) {
        trigger.close();
        try {
            if (!thread.join(limit.max())) {
                PeriodicJob.logFailure(thread.getName(), limit.exceeded("its last step"));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
