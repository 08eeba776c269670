package dev.firepit.base.catalog;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;

/**
 * Paces the writers' retries while another process holds SQLite's lock. All writers share one timeout, so a queue of
 * them waits no longer than one does. The caller must hold the catalog's write lock.
 */
final class ExternalLockBackoff {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);
    private static final Duration RETRY_DELAY = Duration.ofMillis(20);

    /**
     * If no writer has run into the lock for this long, it may have been released in between, so the timeout starts
     * again.
     */
    private static final Duration RESET_AFTER = Duration.ofMinutes(1);

    private boolean held;
    private long firstBlockedAt;
    private long lastBlockedAt;

    /** Waits a moment, or returns false if the lock has been waited for long enough. */
    boolean awaitRetry() {
        long now = System.nanoTime();
        if (!held || now - lastBlockedAt > RESET_AFTER.toNanos()) {
            held = true;
            firstBlockedAt = now;
        }
        lastBlockedAt = now;
        if (now - firstBlockedAt >= TIMEOUT.toNanos()) {
            return false;
        }
        try {
            Thread.sleep(RETRY_DELAY);
            return true;
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }

    void reset() {
        held = false;
    }
}
