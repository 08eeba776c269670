package dev.firepit.base.concurrent;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.lab.Deadlines;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** A triggered job runs when it is asked to, and only then. */
class TriggeredJobTest {
    private static final Duration SOON = Duration.ofMillis(1);
    private static final Duration MUCH_LATER = Duration.ofDays(1);

    private final Trigger trigger = new Trigger();
    private final AtomicInteger runs = new AtomicInteger();

    @Test
    void manyRequestsLeadToOneRunAtTheEarliestOfTheirTimes() throws InterruptedException {
        trigger.fireWithin(MUCH_LATER);
        trigger.fireWithin(SOON);
        trigger.fireWithin(SOON);
        trigger.fireWithin(MUCH_LATER);

        try (var _ = new TriggeredJob("counting", trigger, SOON, runs::incrementAndGet)) {
            eventually().until(() -> runs.get() > 0);
            Thread.sleep(50);
        }

        assertThat(runs).hasValue(1);
    }

    @Test
    void aRequestDuringARunLeadsToAnother() {
        Runnable step = () -> {
            if (runs.incrementAndGet() == 1) {
                trigger.fireWithin(SOON);
            }
        };
        try (var _ = new TriggeredJob("asking again", trigger, MUCH_LATER, step)) {
            trigger.fireWithin(SOON);
            eventually().until(() -> runs.get() == 2);
        }
    }

    @Test
    void aCloseDoesNotWaitForEverForAStepThatIsStuck() {
        var release = new CompletableFuture<Boolean>();
        var job = new TriggeredJob("hanging", trigger, MUCH_LATER, () -> {
            runs.incrementAndGet();
            release.join();
        });
        trigger.fireWithin(SOON);
        eventually().until(() -> runs.get() == 1);

        var limit = new WaitLimit(SOON, ErrorCode.TIMED_OUT, "this is a test");
        assertThat(CompletableFuture.runAsync(() -> job.close(limit))).succeedsWithin(Deadlines.STEP);

        release.complete(true);
    }

    @Test
    void aStepThatFailsIsTriedAgainUnasked() {
        Runnable step = () -> {
            if (runs.incrementAndGet() == 1) {
                throw new IllegalStateException("thrown by a test");
            }
        };
        try (var _ = new TriggeredJob("failing once", trigger, SOON, step)) {
            trigger.fireWithin(SOON);
            eventually().until(() -> runs.get() == 2);
        }
    }
}
