package dev.firepit.sandbox.upkeep;

import java.time.Duration;

/**
 * Decides when to read what each sandbox uses of a resource. A host can stay nearly full for days, and its idle
 * sandboxes must cost next to nothing even then. So a scan is due once the free amount has fallen, and otherwise only
 * after a wait that grows with the number of sandboxes.
 */
final class ScanPacer {
    private static final long MIN_FALL_BYTES = 4 << 20;

    /**
     * A large host's figures fluctuate by more, so the fall must also be this fraction of the minimum that it keeps.
     */
    private static final int FALL_DIVISOR = 64;

    private static final Duration WAIT_PER_SANDBOX = Duration.ofMillis(20);

    private long mostFree;
    private long scannedAt;
    private long waitNanos = -1;

    /** The time is that of {@link System#nanoTime}. */
    boolean isDue(long freeBytes, long minimumBytes, long now) {
        mostFree = Math.max(mostFree, freeBytes);
        return waitNanos < 0
                || now - scannedAt >= waitNanos
                || mostFree - freeBytes >= Math.max(MIN_FALL_BYTES, minimumBytes / FALL_DIVISOR);
    }

    void noteScan(long freeBytes, int sandboxes, long now) {
        mostFree = freeBytes;
        scannedAt = now;
        waitNanos = WAIT_PER_SANDBOX.toNanos() * sandboxes;
    }
}
