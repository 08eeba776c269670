package dev.firepit.gateway;

import java.time.Duration;

/** A rate with room for a burst. Spending may run into debt, which takes time to pay off. */
final class Bucket {
    private final double perNano;
    private final double most;
    private double saved;
    private long countedAt = System.nanoTime();

    Bucket(double perSecond, Duration burst) {
        perNano = perSecond / 1e9;
        most = perNano * (double) burst.toNanos();
        saved = most;
    }

    /** Spends only if there is no debt. */
    boolean trySpend(long amount) {
        boolean solvent = nanosInDebt() == 0;
        if (solvent) {
            spend(amount);
        }
        return solvent;
    }

    void spend(long amount) {
        saved -= (double) amount;
    }

    long nanosInDebt() {
        long now = System.nanoTime();
        saved = Math.min(most, saved + (double) (now - countedAt) * perNano);
        countedAt = now;
        return saved >= 0 ? 0 : (long) Math.ceil(-saved / perNano);
    }
}
