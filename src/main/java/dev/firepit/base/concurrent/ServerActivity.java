package dev.firepit.base.concurrent;

import jakarta.inject.Singleton;
import java.time.Duration;

/**
 * Paces the housekeeping whose work has too many causes for each to have a {@link Trigger}. The server is busy for half
 * a minute after a call that may change something, and while a VM is active or a build runs.
 */
@Singleton
public final class ServerActivity {
    /** Some work comes due with time alone, such as the end of a retention period. */
    public static final Duration IDLE_PAUSE = Duration.ofSeconds(30);

    private static final Duration BUSY_FOR = Duration.ofSeconds(30);

    private final RecentUse use = new RecentUse(BUSY_FOR);

    /** Never blocks. */
    public void note() {
        use.note();
    }

    public boolean isBusy() {
        return use.isRecent();
    }

    /** Whether the server was busy at this {@link System#nanoTime}, or has been since. */
    public boolean wasBusySince(long nanoTime) {
        return use.lastsBeyond(nanoTime);
    }

    /** Starts a job that pauses for {@code busyPause} between its runs, or for {@code idlePause} on an idle server. */
    public TriggeredJob repeat(String name, Duration busyPause, Duration idlePause, Runnable step) {
        var trigger = new Trigger();
        use.watch(() -> trigger.fireWithin(busyPause));
        trigger.fireWithin(busyPause);
        return new TriggeredJob(name, trigger, busyPause, () -> {
            step.run();
            trigger.fireWithin(isBusy() ? busyPause : idlePause);
        });
    }
}
