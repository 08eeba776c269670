package dev.firepit.base.concurrent;

import java.time.Duration;

/**
 * A token bucket, which limits a rate and allows a burst. Its balance may become negative, and then takes time to
 * refill. It is not thread-safe.
 */
public final class TokenBucket {
    private final double perNano;
    private final double capacity;
    private double tokens;
    private long refilledAt = System.nanoTime();

    public TokenBucket(double perSecond, Duration burst) {
        perNano = perSecond / 1e9;
        capacity = perNano * (double) burst.toNanos();
        tokens = capacity;
    }

    /** Spends the amount unless the balance is negative, and returns whether it did. */
    public boolean trySpend(long amount) {
        boolean available = nanosUntilAvailable() == 0;
        if (available) {
            spend(amount);
        }
        return available;
    }

    public void spend(long amount) {
        tokens -= (double) amount;
    }

    public long nanosUntilAvailable() {
        long now = System.nanoTime();
        tokens = Math.min(capacity, tokens + (double) (now - refilledAt) * perNano);
        refilledAt = now;
        return tokens >= 0 ? 0 : (long) Math.ceil(-tokens / perNano);
    }

    /** Spends all of the amount, or else none and says how long until there is that much. */
    public Duration spendOrWait(long amount) {
        nanosUntilAvailable();
        // The capacity, which is the rate times the burst, may fall just short of a whole number because of rounding.
        double missing = (double) amount - tokens - 1e-6;
        if (missing > 0) {
            return Duration.ofNanos((long) Math.ceil(missing / perNano));
        }
        spend(amount);
        return Duration.ZERO;
    }
}
