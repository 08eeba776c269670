package dev.firepit.vm.machine;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Measures the share of one CPU that a VMM uses, from one reading to the next. */
final class CpuMeter {
    /** A shorter interval would say little, so a call that comes sooner gets the last figure again. */
    private static final Duration MIN_INTERVAL = Duration.ofSeconds(1);

    private final LongSupplier cpuNanos;
    private long measuredAt = System.nanoTime();
    private long usedNanos;
    private double percent;

    CpuMeter(LongSupplier cpuNanos) {
        this.cpuNanos = cpuNanos;
        usedNanos = cpuNanos.getAsLong();
    }

    synchronized double measurePercent() {
        long now = System.nanoTime();
        if (now - measuredAt >= MIN_INTERVAL.toNanos()) {
            long used = cpuNanos.getAsLong();
            percent = 100.0 * (double) Math.max(0, used - usedNanos) / (double) (now - measuredAt);
            measuredAt = now;
            usedNanos = used;
        }
        return percent;
    }

    /** The CPU time at the last measurement. */
    synchronized long usedNanos() {
        return usedNanos;
    }
}
