package dev.firepit.base.concurrent;

import dev.firepit.base.error.Undo;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

/**
 * Keeps a number of things made ahead of need, and replaces those that are taken, several at a time. It has no thread
 * and no timer while it is full, and holds no lock while it makes one.
 */
public final class SpareStock<T> implements AutoCloseable {
    private static final Duration BACK_OFF = Duration.ofSeconds(10);

    private final String name;
    private final int target;
    private final IntSupplier maxAtOnce;
    private final Supplier<T> make;
    private final Consumer<T> release;
    private final Queue<T> spares = new ArrayDeque<>();
    private int making;
    private boolean running;
    private boolean backingOff;
    private String lastFailure = "";

    /**
     * Makes nothing until {@link #start}.
     *
     * @param name what the log calls the work, such as "preparing jails"
     * @param maxAtOnce how many may be in the making now. Call {@link #refill} when it has risen.
     */
    public SpareStock(String name, int target, IntSupplier maxAtOnce, Supplier<T> make, Consumer<T> release) {
        this.name = name;
        this.target = target;
        this.maxAtOnce = maxAtOnce;
        this.make = make;
        this.release = release;
    }

    public synchronized void start() {
        running = true;
        refill();
    }

    /** Takes the oldest spare, if there is one. The caller then owns it. */
    public Optional<T> take() {
        Optional<T> spare;
        synchronized (this) {
            spare = Optional.ofNullable(spares.poll());
        }
        refill();
        return spare;
    }

    /** Begins to make the missing spares, and returns at once. */
    public synchronized void refill() {
        while (running && !backingOff && spares.size() + making < target && making < maxAtOnce.getAsInt()) {
            // A platform thread, because the work blocks in the kernel, and would hold up a carrier of virtual threads.
            try {
                Thread.ofPlatform().name(name).daemon().start(this::makeOne);
                making++;
            } catch (OutOfMemoryError noThread) {
                // The caller holds a spare or a VM, and must not lose it.
                backOff(noThread);
            }
        }
    }

    private void makeOne() {
        try {
            T spare = make.get();
            synchronized (this) {
                spares.add(spare);
                lastFailure = "";
            }
        } catch (RuntimeException | Error e) {
            backOff(e);
        } finally {
            synchronized (this) {
                making--;
                notifyAll();
                refill();
            }
        }
    }

    private synchronized void backOff(Throwable failure) {
        if (backingOff) {
            return;
        }
        backingOff = true;
        CompletableFuture.delayedExecutor(BACK_OFF.toMillis(), TimeUnit.MILLISECONDS)
                .execute(this::endBackOff);
        if (!failure.toString().equals(lastFailure)) {
            lastFailure = failure.toString();
            PeriodicJob.logFailure(name, failure);
        }
    }

    private synchronized void endBackOff() {
        backingOff = false;
        refill();
    }

    /** Waits until no spare is in the making. An interrupt doesn't end the wait, since a close must lose none. */
    public synchronized void awaitSettled() {
        boolean interrupted = false;
        while (making > 0) {
            try {
                wait();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Stops making spares, waits for those in the making, and releases all. */
    @Override
    public void close() {
        try (var all = new Undo()) {
            synchronized (this) {
                running = false;
                awaitSettled();
                spares.forEach(spare -> all.add(spare, release));
                spares.clear();
            }
        }
    }
}
