package dev.firepit.base.concurrent;

import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Says when a {@link TriggeredJob} must next run. It keeps only the earliest request, so any number of them lead to one
 * run, and a request that arrives during a run leads to another. Any thread may fire it, an event loop included.
 */
public final class Trigger {
    private static final long NEVER = Long.MAX_VALUE;

    private final long origin = System.nanoTime();
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();

    /** In nanoseconds from the origin. It is written only under the lock. */
    private volatile long dueAt = NEVER;

    private boolean closed;

    /** Makes the job run after this delay, unless it is already due sooner. */
    public void fireWithin(Duration delay) {
        long wanted = now() + delay.toNanos();
        if (wanted >= dueAt) {
            return;
        }
        lock.lock();
        try {
            dueAt = Math.min(dueAt, wanted);
            changed.signal();
        } finally {
            lock.unlock();
        }
    }

    /** Waits until the job is due. Returns false if the trigger was closed instead. */
    boolean await() throws InterruptedException {
        lock.lock();
        try {
            while (!closed && dueAt > now()) {
                if (dueAt == NEVER) {
                    changed.await();
                } else {
                    var _ = changed.awaitNanos(dueAt - now());
                }
            }
            dueAt = NEVER;
            return !closed;
        } finally {
            lock.unlock();
        }
    }

    void close() {
        lock.lock();
        try {
            closed = true;
            changed.signal();
        } finally {
            lock.unlock();
        }
    }

    private long now() {
        return System.nanoTime() - origin;
    }
}
