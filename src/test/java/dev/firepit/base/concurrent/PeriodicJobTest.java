package dev.firepit.base.concurrent;

import dev.firepit.lab.Deadlines;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Checks that a periodic job keeps running after a failure. */
class PeriodicJobTest {
    @Test
    void anErrorDoesNotEndIt() {
        var runs = new AtomicInteger();
        Runnable step = () -> {
            if (runs.incrementAndGet() == 1) {
                throw new OutOfMemoryError("thrown by a test");
            }
        };
        try (var _ = new PeriodicJob("failing once", Duration.ofMillis(1), step)) {
            Deadlines.eventually().until(() -> runs.get() > 1);
        }
    }
}
