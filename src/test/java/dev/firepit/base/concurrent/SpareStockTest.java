package dev.firepit.base.concurrent;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Tests when spares are made, how many at once, and that none is lost. */
class SpareStockTest {
    private final AtomicInteger maxAtOnce = new AtomicInteger(3);
    private final AtomicInteger begun = new AtomicInteger();
    private final Semaphore mayFinish = new Semaphore(0);
    private final List<Integer> released = new CopyOnWriteArrayList<>();
    private final SpareStock<Integer> stock = new SpareStock<>("making", 5, maxAtOnce::get, this::make, released::add);

    private int make() {
        int number = begun.incrementAndGet();
        mayFinish.acquireUninterruptibly();
        return number;
    }

    @Test
    void itMakesSeveralAtOnceAndATakeWaitsForNone() {
        stock.start();
        eventually().until(() -> mayFinish.getQueueLength() == 3);
        assertThat(stock.take()).isEmpty();
        assertThat(begun).hasValue(3);

        mayFinish.release(100);
        stock.awaitSettled();
        assertThat(begun).hasValue(5);
        assertThat(stock.take()).isPresent();
        stock.awaitSettled();
        assertThat(begun).hasValue(6);
    }

    @Test
    void itMakesNoneWithoutAFreeCpu() {
        mayFinish.release(100);
        maxAtOnce.set(0);
        stock.start();
        stock.awaitSettled();
        assertThat(begun).hasValue(0);

        maxAtOnce.set(1);
        stock.refill();
        stock.awaitSettled();
        assertThat(begun).hasValue(5);
    }

    @Test
    void closingReleasesThoseThatWereInTheMaking() throws InterruptedException {
        stock.start();
        Thread closing = Thread.startVirtualThread(stock::close);
        eventually().until(() -> closing.getState() == Thread.State.WAITING);
        mayFinish.release(100);
        closing.join();
        assertThat(released).containsExactlyInAnyOrder(1, 2, 3);
        assertThat(stock.take()).isEmpty();
    }

    @Test
    void aFailureIsNotTriedAgainAtOnce() {
        var tries = new AtomicInteger();
        try (var failing = new SpareStock<Integer>(
                "failing on purpose",
                5,
                () -> 1,
                () -> {
                    throw new IllegalStateException("try " + tries.incrementAndGet());
                },
                released::add)) {
            failing.start();
            failing.awaitSettled();
            assertThat(failing.take()).isEmpty();
            failing.awaitSettled();
            assertThat(tries).hasValue(1);
        }
    }
}
