package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** A sandbox that is given one command after another. Closing fails the test if any of them went wrong. */
final class Bystander implements AutoCloseable {
    private static final Duration PAUSE = Duration.ofMillis(300);

    private final LabSandbox sandbox;
    private final AtomicInteger answers = new AtomicInteger();
    private final CompletableFuture<Void> commands;
    private volatile boolean closed;

    Bystander(LabClient api) {
        sandbox = api.create();
        commands = CompletableFuture.runAsync(this::runCommands, Thread::startVirtualThread);
    }

    LabSandbox sandbox() {
        return sandbox;
    }

    private void runCommands() {
        while (!closed) {
            String word = String.valueOf(answers.get());
            assertThat(sandbox.run("echo", word)).isEqualTo(word + "\n");
            answers.incrementAndGet();
            LockSupport.parkNanos(PAUSE.toNanos());
        }
    }

    /** Waits for the answer to a command that began after this call did. */
    void assertAnswers() {
        int wanted = answers.get() + 2;
        eventually().until(() -> answers.get() >= wanted || commands.isDone());
        assertThat(commands).isNotDone();
    }

    @Override
    public void close() {
        closed = true;
        try (var _ = sandbox) {
            commands.join();
        }
    }
}
