package dev.firepit.app.server;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Lets a signal interrupt the job that runs on the creating thread, until that thread closes this. */
final class RunningJob implements AutoCloseable {
    private final Thread thread = Thread.currentThread();
    private final CompletableFuture<Boolean> finished = new CompletableFuture<>();

    /** Waits for the job to end, because it may be starting VMs. */
    void interruptAndWait() {
        synchronized (this) {
            if (!finished.isDone()) {
                thread.interrupt();
            }
        }
        finished.completeOnTimeout(false, 1, TimeUnit.MINUTES).join();
    }

    /** Clears the interrupt, because the thread goes on to wait for Quarkus to stop, and that wait would fail. */
    @Override
    public synchronized void close() {
        finished.complete(true);
        Thread.interrupted();
    }
}
