package dev.firepit.sandbox.lifecycle;

import java.time.Duration;

/** When a sandbox that has a VM was last in use: by a call, an open stream, or its own work or traffic. */
public final class Activity {
    /** An idle guest's timers cost far less than this share of one CPU. */
    private static final double BUSY_SHARE = 0.1;

    /** A sample that comes sooner than this after the last one is ignored. */
    public static final Duration SAMPLE_INTERVAL = Duration.ofSeconds(1);

    private int users;
    private boolean syncedAtPause;
    private long usedAt = System.nanoTime();
    private long checkpointedAt = usedAt;
    private long sampledAt = usedAt;
    private Duration sampledCpu = Duration.ZERO;
    private long sampledTraffic;

    synchronized void begin() {
        users++;
    }

    synchronized void end() {
        users--;
        touch();
    }

    synchronized boolean isInUse() {
        return users > 0;
    }

    /** @param synced whether the guest's disk holds every write that was acknowledged before the pause */
    synchronized void recordPause(boolean synced) {
        syncedAtPause = synced;
    }

    /** False for a sandbox that an earlier server paused, since nothing is known of that pause. */
    synchronized boolean wasSyncedAtPause() {
        return syncedAtPause;
    }

    public synchronized void touch() {
        usedAt = System.nanoTime();
    }

    /**
     * Takes a reading of the VM's CPU time and traffic, which count as use if they have grown enough.
     *
     * @param running false if it is paused, when any CPU time is what the pause itself cost
     */
    public synchronized void sample(Duration cpuTime, long traffic, boolean running) {
        long elapsed = System.nanoTime() - sampledAt;
        if (elapsed >= SAMPLE_INTERVAL.toNanos()) {
            // No sample is taken while it is paused or has no idle policy, and that time mustn't dilute its work since.
            long window = Math.max(SAMPLE_INTERVAL.toNanos(), Math.min(elapsed, sampledAt + elapsed - usedAt));
            if (running
                    && (traffic != sampledTraffic || cpuTime.minus(sampledCpu).toNanos() > BUSY_SHARE * window)) {
                touch();
            }
            sampledAt += elapsed;
            sampledCpu = cpuTime;
            sampledTraffic = traffic;
        }
    }

    /** A rolling checkpoint's own work must not keep the sandbox awake. */
    public synchronized void recordCheckpoint(Duration cpuSpent) {
        checkpointedAt = System.nanoTime();
        sampledCpu = sampledCpu.plus(cpuSpent);
    }

    /** Counts only up to the last sample, since the guest may have been busy after it. */
    public synchronized Duration idle() {
        return Duration.ofNanos(users > 0 ? 0 : Math.max(0, sampledAt - usedAt));
    }

    /** Like {@link #idle}, but counts up to now, which is right for a paused guest. */
    public synchronized Duration sinceUse() {
        return Duration.ofNanos(users > 0 ? 0 : System.nanoTime() - usedAt);
    }

    public synchronized Duration sinceCheckpoint() {
        return Duration.ofNanos(System.nanoTime() - checkpointedAt);
    }
}
