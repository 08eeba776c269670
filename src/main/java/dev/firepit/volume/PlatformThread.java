package dev.firepit.volume;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * Runs work on a volume's files on a thread of its own. A virtual thread keeps its carrier during a native call, so a
 * few slow syncs, or a shared filesystem that hangs, would otherwise stop the whole server.
 */
final class PlatformThread {
    interface Work<T> {
        T run() throws IOException;
    }

    interface Task {
        void run() throws IOException;
    }

    private PlatformThread() {}

    static void run(Task task) throws IOException {
        var _ = call(() -> {
            task.run();
            return true;
        });
    }

    static <T> T call(Work<T> work) throws IOException {
        if (!Thread.currentThread().isVirtual()) {
            return work.run();
        }
        var result = new CompletableFuture<T>();
        Thread.ofPlatform().daemon().name("volume").start(() -> {
            try {
                result.complete(work.run());
            } catch (IOException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e.getCause() instanceof RuntimeException failure ? failure : e;
        }
    }
}
