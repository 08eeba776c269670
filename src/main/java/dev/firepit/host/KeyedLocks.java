package dev.firepit.host;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;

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
