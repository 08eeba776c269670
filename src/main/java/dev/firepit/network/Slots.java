package dev.firepit.network;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Keeps a few slots made ahead of need. */
public final class Slots implements AutoCloseable {
    private static final int SPARES = 4;

    /** Making a slot takes CPU that the restore which just took one needs more. */
    private static final Duration QUIET = Duration.ofMillis(300);

    private final Queue<Slot> spares = new ConcurrentLinkedQueue<>();
    private volatile long lastTaken = System.nanoTime() - QUIET.toNanos();

    public void noteDemand() {
        lastTaken = System.nanoTime();
    }

    public Slot take() {
        Slot spare = spares.poll();
        return spare != null ? spare : Slot.create();
    }

    /** Whether no VM has been asked for just now. */
    public boolean areLeftAlone() {
        return System.nanoTime() - lastTaken >= QUIET.toNanos();
    }

    public synchronized void fill() {
        for (int missing = SPARES - spares.size(); missing > 0; missing--) {
            spares.add(Slot.create());
        }
    }

    @Override
    public synchronized void close() {
        for (Slot slot = spares.poll(); slot != null; slot = spares.poll()) {
            slot.close();
        }
    }
}
