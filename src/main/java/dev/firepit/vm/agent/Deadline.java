package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.time.Duration;

/** A moment on the monotonic clock by which the agent must have answered. */
record Deadline(long start, Duration allowed) {
    static final Deadline NONE = new Deadline(0, Duration.ofSeconds(Long.MAX_VALUE));

    // Long enough for a loaded guest under nested emulation, so that only a broken guest exceeds it.
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(60);

    static Deadline in(Duration allowed) {
        return new Deadline(System.nanoTime(), allowed);
    }

    static Deadline standard() {
        return in(DEFAULT_TIMEOUT);
    }

    Duration elapsed() {
        return equals(NONE) ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - start);
    }

    boolean hasPassed() {
        return elapsed().compareTo(allowed) >= 0;
    }

    /**
     * Returns the remaining time as a socket timeout: at most {@code limit}, and never 0, which would mean no timeout.
     */
    int millisLeft(long limit) {
        Duration left = allowed.minus(elapsed());
        return (int) Math.max(1, left.compareTo(Duration.ofMillis(limit)) < 0 ? left.toMillis() : limit);
    }

    FirepitException timeoutError() {
        return new FirepitException(
                ErrorCode.GUEST_FAULT,
                "the guest's agent didn't answer within %d ms; try again, or delete the sandbox if it stays stuck"
                        .formatted(allowed.toMillis()));
    }
}
