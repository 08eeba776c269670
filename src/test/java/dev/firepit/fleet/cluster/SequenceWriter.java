package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabSandbox;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Keeps appending consecutive numbers to a file in a sandbox's memory. Any failed call fails the test. */
final class SequenceWriter implements AutoCloseable {
    private static final Duration PAUSE = Duration.ofMillis(200);
    private static final String FILE = "/dev/shm/numbers";

    private final LabSandbox sandbox;
    private final AtomicInteger written = new AtomicInteger();
    private final CompletableFuture<Void> writing;
    private volatile boolean closed;

    SequenceWriter(LabSandbox sandbox) {
        this.sandbox = sandbox;
        writing = CompletableFuture.runAsync(this::write, Thread::startVirtualThread);
    }

    private void write() {
        while (!closed) {
            sandbox.run("sh", "-c", "echo $0 >>" + FILE, String.valueOf(written.get()));
            written.incrementAndGet();
            LockSupport.parkNanos(PAUSE.toNanos());
        }
    }

    /** Waits for a write that began after this call did. */
    void awaitWrite() {
        int wanted = written.get() + 2;
        eventually().until(() -> written.get() >= wanted || writing.isDone());
        assertThat(writing).isNotDone();
    }

    /** Fails unless the file has each number once, in order. */
    @Override
    public void close() {
        closed = true;
        writing.join();
        assertThat(sandbox.run("cat", FILE).lines().map(Integer::valueOf))
                .containsExactlyElementsOf(
                        IntStream.range(0, written.get()).boxed().toList());
    }
}
