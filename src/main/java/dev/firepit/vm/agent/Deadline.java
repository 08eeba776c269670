package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.time.Duration;

/** A moment on the monotonic clock by which the agent must have answered. */
record Deadline(long start, Duration allowed) {
    static final Deadline NONE = new Deadline(0, Duration.ofSeconds(Long.MAX_VALUE));

    // Long enough for a loaded guest under nested emulation; only a broken one ever waits it out.
    private static final Duration USUAL = Duration.ofSeconds(60);

    static Deadline in(Duration allowed) {
        return new Deadline(System.nanoTime(), allowed);
    }

    static Deadline usual() {
        return in(USUAL);
    }

    Duration elapsed() {
        return equals(NONE) ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - start);
    }

    boolean hasPassed() {
        return elapsed().compareTo(allowed) >= 0;
    }

    /** What is left as a socket's timeout: at most {@code limit}, and never 0, which would mean none. */
    int millisLeft(long limit) {
        Duration left = allowed.minus(elapsed());
        return (int) Math.max(1, left.compareTo(Duration.ofMillis(limit)) < 0 ? left.toMillis() : limit);
    }

    FirepitException missed() {
        return new FirepitException(
                ErrorCode.GUEST_FAULT,
                "the guest's agent didn't answer within %d ms; try again, or delete the sandbox if it stays stuck"
                        .formatted(allowed.toMillis()));
    }
}
