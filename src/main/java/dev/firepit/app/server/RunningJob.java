package dev.firepit.app.server;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The job that the thread which makes this runs until it closes it, and that a signal can interrupt. */
final class RunningJob implements AutoCloseable {
    private final Thread thread = Thread.currentThread();
    private final CompletableFuture<Boolean> finished = new CompletableFuture<>();

    /** Waits, because the job may be starting VMs. */
    void interruptAndWait() {
        synchronized (this) {
            if (!finished.isDone()) {
                thread.interrupt();
            }
        }
        finished.completeOnTimeout(false, 1, TimeUnit.MINUTES).join();
    }

    /** Takes the interrupt back: the thread goes on to wait for Quarkus to stop, which would fail. */
    @Override
    public synchronized void close() {
        finished.complete(true);
        Thread.interrupted();
    }
}
