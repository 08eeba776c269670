package dev.firepit.app.cli.terminal;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Runs work beside the main thread, which stays free for signals. It uses platform threads, since blocking on a
 * standard stream would pin a virtual thread.
 */
public final class BackgroundTask {
    private BackgroundTask() {}

    public static <T> CompletableFuture<T> call(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, Thread.ofPlatform().daemon()::start);
    }

    public static CompletableFuture<?> run(Runnable work) {
        return CompletableFuture.runAsync(work, Thread.ofPlatform().daemon()::start);
    }

    /** Waits for the work, and throws what it threw. */
    public static <T> T result(CompletableFuture<T> work) {
        try {
            return work.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    public static void pause(Duration time) {
        LockSupport.parkNanos(time.toNanos());
    }
}
