package dev.firepit.egress.webhook;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** How long a delivery waits after each failed attempt. */
record RetrySchedule(int maxAttempts, Duration firstWait) {
    private static final Duration MAX_WAIT = Duration.ofHours(12);
    private static final int GROWTH = 4;

    /** Up to this share is added to a wait, so that deliveries which failed together don't return together. */
    private static final double JITTER = 0.1;

    /** Returns nothing after the last attempt. {@code asked} is the receiver's own wish, which can only add time. */
    Optional<Duration> waitAfter(int attempts, Duration asked) {
        if (attempts >= maxAttempts) {
            return Optional.empty();
        }
        double grown = firstWait.toMillis() * Math.pow(GROWTH, attempts - 1);
        double millis = Math.min(Math.max(grown, (double) asked.toMillis()), (double) MAX_WAIT.toMillis());
        return Optional.of(Duration.ofMillis(
                (long) (millis * (1 + ThreadLocalRandom.current().nextDouble(JITTER)))));
    }
}
