package dev.firepit.base.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.lab.Deadlines;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A wait for a lock ends at its deadline, and says what it waited for. */
class KeyedLocksTest {
    private final KeyedLocks<String> locks = new KeyedLocks<>(
            new WaitLimit(Duration.ofMillis(20), ErrorCode.TIMED_OUT, "try later"), key -> "an operation on " + key);

    @Test
    void aWaitForAHeldLockTimesOutAndNamesTheCause() {
        try (var _ = locks.lock("a")) {
            assertThat(lockInAnotherThread("b")).succeedsWithin(Deadlines.STEP);
            assertThatThrownBy(lockInAnotherThread("a")::join)
                    .cause()
                    .hasMessageContaining("an operation on a")
                    .isInstanceOfSatisfying(
                            FirepitException.class,
                            failure -> assertThat(failure.code()).isEqualTo(ErrorCode.TIMED_OUT));
        }
        assertThat(lockInAnotherThread("a")).succeedsWithin(Deadlines.STEP);
    }

    /** A delete takes the lock after its commit, and must release the VM even if its thread was interrupted. */
    @Test
    void anInterruptedThreadGetsTheLockAndStaysInterrupted() {
        Thread.currentThread().interrupt();
        try (var _ = locks.lock("a");
                var _ = locks.lock("a")) {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void aWaitThatCanBeCancelledAlsoHasADeadline() {
        try (var _ = locks.lock("a")) {
            assertThatThrownBy(CompletableFuture.runAsync(() -> locks.lockInterruptibly("a"))::join)
                    .hasMessageEndingWith("for an operation on a; try later");
            assertThatThrownBy(CompletableFuture.runAsync(() -> locks.lockWhile("a", () -> false))::join)
                    .hasMessageEndingWith("cancelled while waiting for an operation on a; try again");
        }
    }

    @Test
    void aTrySkipsABusyKey() {
        try (var _ = locks.tryLock("a").orElseThrow()) {
            assertThat(CompletableFuture.supplyAsync(() -> locks.tryLock("a")).join())
                    .isEmpty();
        }
        assertThat(lockInAnotherThread("a")).succeedsWithin(Deadlines.STEP);
    }

    private CompletableFuture<Void> lockInAnotherThread(String key) {
        return CompletableFuture.runAsync(() -> locks.lock(key).close(), Thread::startVirtualThread);
    }
}
