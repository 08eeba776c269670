package dev.firepit.vm.chunk;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.host.HostInfo;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Processes chunks in parallel. After a failure no more are started, because each might wait just as long before it
 * fails.
 */
public final class ChunkWorkers {
    public interface Step<T> {
        void run(T chunk) throws IOException;
    }

    private ChunkWorkers() {}

    /** Leaves half of a large host's CPUs to its sandboxes. */
    public static <T> void forEach(List<T> chunks, Step<T> step) throws IOException {
        forEach(chunks, Math.max(2, HostInfo.cpus() / 2), step);
    }

    public static <T> void forEach(List<T> chunks, int concurrency, Step<T> step) throws IOException {
        var failed = new AtomicBoolean();
        try {
            Parallel.forEach(chunks, concurrency, chunk -> {
                try {
                    if (!failed.get()) {
                        step.run(chunk);
                    }
                } catch (IOException e) {
                    failed.set(true);
                    throw new UncheckedIOException(e);
                } catch (RuntimeException e) {
                    failed.set(true);
                    throw e;
                }
            });
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }
}
