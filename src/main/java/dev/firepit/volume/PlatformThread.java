package dev.firepit.volume;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Runs work on a volume's files on a thread of its own. A virtual thread keeps its carrier during a native call, so a
 * few slow syncs, or a shared filesystem that hangs, would otherwise stop the whole server.
 */
public final class PlatformThread {
    private static final int DEADLINE_SECONDS = 10;

    interface Work<T> {
        T run() throws IOException;
    }

    public interface Task {
        void run() throws IOException;
    }

    private PlatformThread() {}

    static void run(Task task) throws IOException {
        var _ = call(asWork(task));
    }

    /** Gives up on a short task that a hung filesystem holds up. It may then still finish later. */
    public static void runWithDeadline(Task task) throws IOException {
        var _ = await(start(asWork(task)).orTimeout(DEADLINE_SECONDS, TimeUnit.SECONDS));
    }

    private static Work<Boolean> asWork(Task task) {
        return () -> {
            task.run();
            return true;
        };
    }

    static <T> T call(Work<T> work) throws IOException {
        return Thread.currentThread().isVirtual() ? await(start(work)) : work.run();
    }

    private static <T> CompletableFuture<T> start(Work<T> work) {
        var result = new CompletableFuture<T>();
        Thread.ofPlatform().daemon().name("volume").start(() -> {
            try {
                result.complete(work.run());
            } catch (IOException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    private static <T> T await(CompletableFuture<T> result) throws IOException {
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof TimeoutException) {
                throw new IOException("its filesystem didn't answer within %d seconds".formatted(DEADLINE_SECONDS), e);
            }
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e.getCause() instanceof RuntimeException failure ? failure : e;
        }
    }
}
