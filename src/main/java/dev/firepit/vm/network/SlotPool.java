package dev.firepit.vm.network;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Keeps a few slots ready, so that a VM's start need not wait for its network to be set up. */
public final class SlotPool implements AutoCloseable {
    private static final int SPARES = 4;

    private final Queue<Slot> spares = new ConcurrentLinkedQueue<>();

    public Slot take() {
        Slot spare = spares.poll();
        return spare != null ? spare : Slot.create();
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
