package dev.firepit.base.catalog;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;

/**
 * Paces the writers while another process holds the catalog's lock. They share one allowance, so that a queue of them
 * waits no longer than one does. Only the writer whose turn it is may call.
 */
final class ExternalLockBackoff {
    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final Duration RETRY = Duration.ofMillis(20);

    /** A lock that nobody has met for this long may have been let go, and the next is waited for afresh. */
    private static final Duration MEMORY = Duration.ofMinutes(1);

    private boolean held;
    private long firstMet;
    private long lastMet;

    /** Waits a moment, or returns false if the lock has been waited for long enough. */
    boolean awaitRetry() {
        long now = System.nanoTime();
        if (!held || now - lastMet > MEMORY.toNanos()) {
            held = true;
            firstMet = now;
        }
        lastMet = now;
        if (now - firstMet >= PATIENCE.toNanos()) {
            return false;
        }
        try {
            Thread.sleep(RETRY);
            return true;
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }

    void noteReleased() {
        held = false;
    }
}
