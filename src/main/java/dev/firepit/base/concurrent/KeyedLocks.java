package dev.firepit.base.concurrent;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/**
 * A fair, reentrant lock for each key, which exists only while someone holds it or waits for it. Every wait has a
 * deadline.
 */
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
    private final WaitLimit limit;
    private final Function<K, String> holder;

    /** @param holder describes what holds a key's lock, such as "another operation on sandbox X" */
    public KeyedLocks(WaitLimit limit, Function<K, String> holder) {
        this.limit = limit;
        this.holder = holder;
    }

    /** An interrupt doesn't end the wait. */
    public Held lock(K key) {
        Entry entry = join(key);
        if (!limit.tryLock(entry.lock)) {
            leave(key, entry);
            throw limit.exceeded(holder.apply(key));
        }
        return held(key, entry);
    }

    public Held lockInterruptibly(K key) {
        return lockWhile(key, () -> true);
    }

    /** The wait also ends at an interrupt, or once the lock is no longer wanted. */
    public Held lockWhile(K key, BooleanSupplier wanted) {
        Entry entry = join(key);
        long deadline = limit.deadline();
        try (var undo = new Undo()) {
            undo.add(() -> leave(key, entry));
            while (!entry.lock.tryLock(100, TimeUnit.MILLISECONDS)) {
                if (!wanted.getAsBoolean()) {
                    throw WaitLimit.cancelled(holder.apply(key));
                }
                if (System.nanoTime() - deadline >= 0) {
                    throw limit.exceeded(holder.apply(key));
                }
            }
            undo.dismiss();
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
        return held(key, entry);
    }

    /** Returns nothing if another thread holds the lock. It never waits. */
    public Optional<Held> tryLock(K key) {
        Entry entry = join(key);
        if (!entry.lock.tryLock()) {
            leave(key, entry);
            return Optional.empty();
        }
        return Optional.of(held(key, entry));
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
