package dev.firepit.base.host;

import java.time.Duration;

/** A rate with room for a burst. Spending may run into debt, which takes time to pay off. Not thread-safe. */
public final class TokenBucket {
    private final double perNano;
    private final double most;
    private double saved;
    private long countedAt = System.nanoTime();

    public TokenBucket(double perSecond, Duration burst) {
        perNano = perSecond / 1e9;
        most = perNano * (double) burst.toNanos();
        saved = most;
    }

    /** Spends only if there is no debt. */
    public boolean trySpend(long amount) {
        boolean solvent = nanosInDebt() == 0;
        if (solvent) {
            spend(amount);
        }
        return solvent;
    }

    public void spend(long amount) {
        saved -= (double) amount;
    }

    public long nanosInDebt() {
        long now = System.nanoTime();
        saved = Math.min(most, saved + (double) (now - countedAt) * perNano);
        countedAt = now;
        return saved >= 0 ? 0 : (long) Math.ceil(-saved / perNano);
    }

    /** Spends all of the amount, or else none and says how long until there is that much. */
    public Duration spendOrWait(long amount) {
        nanosInDebt();
        // The rate times the burst may fall short of a whole number by a rounding.
        double missing = (double) amount - saved - 1e-6;
        if (missing > 0) {
            return Duration.ofNanos((long) Math.ceil(missing / perNano));
        }
        spend(amount);
        return Duration.ZERO;
    }
}
