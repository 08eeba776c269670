package dev.firepit.base.concurrent;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Remembers for a fixed time that something was used. No method blocks. */
public final class RecentUse {
    private final long keptNanos;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile long recentUntil;

    /** Its creation counts as a use. */
    public RecentUse(Duration kept) {
        keptNanos = kept.toNanos();
        recentUntil = System.nanoTime() + keptNanos;
    }

    public void note() {
        recentUntil = System.nanoTime() + keptNanos;
        listeners.forEach(Runnable::run);
    }

    public boolean isRecent() {
        return lastsBeyond(System.nanoTime());
    }

    /** Whether the latest use still counted as recent at this {@link System#nanoTime}, or came after it. */
    public boolean lastsBeyond(long nanoTime) {
        return recentUntil - nanoTime > 0;
    }

    /** Calls the listener after each use, on the thread that noted it. The listener must not block. */
    public void watch(Runnable listener) {
        listeners.add(listener);
    }
}
