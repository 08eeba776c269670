package dev.firepit.tenant.quotas;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.lab.Deadlines;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Fairness, overflow and timeouts in the queue of VM starts. */
class StartQueueTest {
    private static final TenantId GREEDY = new TenantId("greedy");
    private static final TenantId MODEST = new TenantId("modest");

    private final List<String> outcomes = new CopyOnWriteArrayList<>();

    @Test
    void tenantsAlternateAndAFullQueueRefusesTheOneWithMostWaiters() {
        var queue = new StartQueue(1, 4, Deadlines.STEP);
        try (var _ = queue.acquire(GREEDY)) {
            for (int place = 1; place <= 4; place++) {
                enqueue(queue, GREEDY, "g" + place, place);
            }
            assertThatThrownBy(() -> queue.acquire(GREEDY))
                    .isInstanceOfSatisfying(
                            FirepitException.class,
                            refusal -> assertThat(refusal.retryAfter()).isPresent());
            enqueue(queue, MODEST, "m1", 5);
            enqueue(queue, MODEST, "m2", 6);
            assertThatThrownBy(() -> queue.acquire(MODEST)).hasMessageContaining("too many");
        }
        Deadlines.eventually()
                .untilAsserted(
                        () -> assertThat(outcomes).containsExactly("refused g4", "refused g3", "g1", "m1", "g2", "m2"));
        assertThat(queue.length()).isZero();
    }

    @Test
    void aWaitEndsAtItsDeadlineAndTakesNoPermit() {
        var queue = new StartQueue(1, 1, Duration.ofMillis(10));
        try (var _ = queue.acquire(GREEDY)) {
            assertThatThrownBy(() -> queue.acquire(MODEST)).hasMessageContaining("too many");
            assertThat(queue.length()).isZero();
        }
        queue.acquire(MODEST).close();
    }

    @Test
    void aPermitThatIsNeverClosedTimesOut() {
        var queue = new StartQueue(1, 1, Deadlines.STEP);
        var _ = queue.acquire(GREEDY);
        assertThatNoException().isThrownBy(() -> queue.acquire(MODEST).close());
    }

    @Test
    void spareStartsLeaveAQuarterOfThePermitsAndComeAfterEveryWaiter() {
        var queue = new StartQueue(4, 4, Deadlines.STEP);
        Runnable whenSpare = () -> outcomes.add("spare");
        List<StartQueue.Permit> spare = Stream.generate(
                        () -> queue.tryAcquireSpare(whenSpare).orElseThrow())
                .limit(3)
                .toList();
        assertThat(queue.tryAcquireSpare(whenSpare)).isEmpty();
        try (var _ = queue.acquire(GREEDY)) {
            enqueue(queue, MODEST, "m1", 1);
            spare.getFirst().close();
            Deadlines.eventually().until(() -> !outcomes.isEmpty());
            assertThat(queue.tryAcquireSpare(whenSpare)).isEmpty();
        }
        Deadlines.eventually().untilAsserted(() -> assertThat(outcomes).containsExactly("m1", "spare"));
        assertThat(queue.tryAcquireSpare(whenSpare)).isPresent();
    }

    /** Adds a waiter, and returns once this many have arrived, whether they still wait or were displaced. */
    private void enqueue(StartQueue queue, TenantId tenant, String name, int expectedCount) {
        Thread.startVirtualThread(() -> {
            try (var _ = queue.acquire(tenant)) {
                outcomes.add(name);
            } catch (FirepitException e) {
                outcomes.add("refused " + name);
            }
        });
        Deadlines.eventually()
                .pollInterval(Duration.ofMillis(2))
                .until(() -> queue.length() + outcomes.size() == expectedCount);
    }
}
