package dev.firepit.base.store;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Reservations in a store that has 1,000 bytes free and a floor of 100. */
@Timeout(120)
class StoreReservationsTest {
    private final AtomicInteger reclaims = new AtomicInteger();
    private final StoreReservations reservations =
            new StoreReservations(100, _ -> 1000, reclaims::incrementAndGet, StoreReservations.MAX_WAIT);

    @Test
    void thoseThatFitAboveTheFloorGoTogetherAndTheNextWaits() {
        var first = reservations.reserve(450, () -> {});
        var _ = reservations.reserve(450, () -> {});
        var third = awaitQueued(1);

        first.close();

        third.join();
        assertThat(reservations.reservedBytes()).isEqualTo(451);
        assertThat(reclaims).hasValue(0);
    }

    @Test
    void aWaitThatItsCallerEndsReservesNothingAndBlocksNobody() {
        var _ = reservations.reserve(500, () -> {});
        var full = new FirepitException(ErrorCode.STORE_FULL, "the store is full");

        assertThatThrownBy(() -> reservations.reserve(500, () -> {
                    throw full;
                }))
                .isSameAs(full);

        var _ = CompletableFuture.supplyAsync(() -> reservations.reserve(10, () -> {}))
                .join();
        assertThat(reservations.reservedBytes()).isEqualTo(510);
    }

    @Test
    void oneThatCanNeverFitGoesAloneAndIsNotOvertaken() {
        var first = reservations.reserve(10, () -> {});
        var huge = awaitQueued(5000);
        var small = awaitQueued(10);

        first.close();

        try (var _ = huge.join()) {
            assertThat(reservations.reservedBytes()).isEqualTo(5000);
            assertThat(reclaims).hasValue(1);
        }
        small.join().close();
        assertThat(reservations.reservedBytes()).isZero();
    }

    @Test
    void anExtendedReservationLastsUntilItsStepHasRun() {
        var reservation = reservations.reserve(10, () -> {});
        Runnable release = reservation.extend();

        reservation.close();
        assertThat(reservations.reservedBytes()).isEqualTo(10);

        release.run();
        assertThat(reservations.reservedBytes()).isZero();
    }

    @Test
    void oneThatWaitsTooLongIsRefusedAndLeavesTheQueue() {
        var limit = new WaitLimit(Duration.ofMillis(20), StoreReservations.MAX_WAIT.code(), "try later");
        var impatient = new StoreReservations(100, _ -> 1000, () -> {}, limit);
        var _ = impatient.reserve(500, () -> {});

        assertThatThrownBy(() -> impatient.reserve(500, () -> {}))
                .isInstanceOfSatisfying(
                        FirepitException.class,
                        failure -> assertThat(failure.code()).isEqualTo(ErrorCode.NO_CAPACITY));

        var _ = CompletableFuture.supplyAsync(() -> impatient.reserve(10, () -> {}))
                .join();
        assertThat(impatient.reservedBytes()).isEqualTo(510);
    }

    private CompletableFuture<StoreReservations.Reservation> awaitQueued(long bytes) {
        var granted = new CompletableFuture<StoreReservations.Reservation>();
        Thread thread =
                Thread.ofPlatform().daemon().start(() -> granted.complete(reservations.reserve(bytes, () -> {})));
        eventually().until(() -> granted.isDone() || thread.getState() == Thread.State.TIMED_WAITING);
        assertThat(granted).isNotDone();
        return granted;
    }
}
