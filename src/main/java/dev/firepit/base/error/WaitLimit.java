package dev.firepit.base.error;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.Lock;

/**
 * How long one kind of wait may last, and how it fails after that. In each method, {@code awaited} completes the words
 * "waiting for".
 *
 * @param remedy the end of the error's message
 */
public record WaitLimit(Duration max, ErrorCode code, String remedy) {
    private static final String STUCK = "it seems to be stuck, so restart the server";

    /** The slowest operation is a boot, which may take 20 minutes. A wait this long means that something is stuck. */
    public static final WaitLimit OPERATION = new WaitLimit(Duration.ofHours(2), ErrorCode.TIMED_OUT, STUCK);

    /** For work that may move a whole snapshot to or from the bucket. */
    public static final WaitLimit TRANSFER = new WaitLimit(Duration.ofHours(24), ErrorCode.TIMED_OUT, STUCK);

    public WaitLimit withRemedy(String other) {
        return new WaitLimit(max, code, other);
    }

    /** The value of {@link System#nanoTime} at which a wait that begins now must end. */
    public long deadline() {
        return System.nanoTime() + max.toNanos();
    }

    public FirepitException exceeded(String awaited) {
        String time = max.toMinutes() > 1 ? max.toMinutes() + " minutes" : max.toSeconds() + " seconds";
        return new FirepitException(code, "waited %s for %s; %s".formatted(time, awaited, remedy));
    }

    public static FirepitException cancelled(String awaited) {
        return new FirepitException(
                ErrorCode.NOT_READY, "cancelled while waiting for %s; try again".formatted(awaited));
    }

    /** Returns false if the lock isn't free in time. An interrupt doesn't end the wait. */
    public boolean tryLock(Lock lock) {
        long deadline = deadline();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return lock.tryLock(deadline - System.nanoTime(), NANOSECONDS);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Like {@link CompletableFuture#join}. A wait that ends early leaves the future as it is, for others. */
    public <T> T join(CompletableFuture<T> future, String awaited) {
        try {
            return future.copy().orTimeout(max.toNanos(), NANOSECONDS).join();
        } catch (CompletionException e) {
            if (!future.isDone()) {
                throw exceeded(awaited);
            }
            return future.join();
        }
    }
}
