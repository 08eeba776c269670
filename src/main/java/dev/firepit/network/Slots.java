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

    public Slot take() {
        lastTaken = System.nanoTime();
        Slot spare = spares.poll();
        return spare != null ? spare : Slot.create();
    }

    /** Tops up the spares, unless slots are being taken right now. */
    public void replenish() {
        if (System.nanoTime() - lastTaken >= QUIET.toNanos()) {
            fill();
        }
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
