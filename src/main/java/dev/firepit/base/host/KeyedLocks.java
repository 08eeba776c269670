package dev.firepit.base.host;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/** A fair, reentrant lock for each key, which exists only while someone holds it or waits for it. */
public final class KeyedLocks<K> {
    public interface Held extends AutoCloseable {
        @Override
        void close();
    }

    private static final class Entry {
        final ReentrantLock lock = new ReentrantLock(true);
        int users;
    }

    private final Map<K, Entry> entries = new HashMap<>();

    public Held lock(K key) {
        Entry entry = join(key);
        entry.lock.lock();
        return held(key, entry);
    }

    /** For a lock that may be held for minutes. The wait ends at an interrupt, or once it is no longer wanted. */
    public Held lockWhile(K key, BooleanSupplier wanted) {
        Entry entry = join(key);
        try (var undo = new Undo()) {
            undo.add(() -> leave(key, entry));
            while (!entry.lock.tryLock(100, TimeUnit.MILLISECONDS)) {
                if (!wanted.getAsBoolean()) {
                    throw new FirepitException(ErrorCode.NOT_READY, "the wait was given up");
                }
            }
            undo.dismiss();
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
        return held(key, entry);
    }

    /** Like {@link #lock}, but returns nothing if the lock isn't free in time. An interrupt doesn't end the wait. */
    public Optional<Held> tryLock(K key, Duration maxWait) {
        Entry entry = join(key);
        long deadline = System.nanoTime() + maxWait.toNanos();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    if (entry.lock.tryLock(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                        return Optional.of(held(key, entry));
                    }
                    leave(key, entry);
                    return Optional.empty();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Held held(K key, Entry entry) {
        return () -> {
            entry.lock.unlock();
            leave(key, entry);
        };
    }

    private synchronized Entry join(K key) {
        Entry entry = entries.computeIfAbsent(key, _ -> new Entry());
        entry.users++;
        return entry;
    }

    private synchronized void leave(K key, Entry entry) {
        if (--entry.users == 0) {
            entries.remove(key);
        }
    }
}
