package dev.firepit.app.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** The readings of one measure. */
final class Samples {
    private final List<Double> values = new ArrayList<>();

    void add(double value) {
        values.add(value);
    }

    void add(Duration time) {
        add(time.toNanos() / 1e6);
    }

    /** Records how many milliseconds the step takes. */
    <T> T time(Supplier<T> step) {
        long start = System.nanoTime();
        T result = step.get();
        add((System.nanoTime() - start) / 1e6);
        return result;
    }

    void timeRun(Runnable step) {
        var _ = time(() -> {
            step.run();
            return true;
        });
    }

    int count() {
        return values.size();
    }

    void clear() {
        values.clear();
    }

    /** By nearest rank, so the result is always a reading that was taken. */
    double percentile(int percent) {
        int rank = Math.ceilDiv(percent * values.size(), 100);
        return values.stream().sorted().toList().get(rank - 1);
    }
}
