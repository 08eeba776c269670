package dev.firepit.base.catalog.fleet;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * The table {@code locks}, for work that one host of a fleet does on behalf of all. A lock excludes other hosts, but
 * not other threads of this host.
 */
@Singleton
public final class LockTable {
    private final Catalog catalog;

    /** The locks whose release failed and must be retried, or they would be held for as long as this server runs. */
    private final Set<String> pendingReleases = ConcurrentHashMap.newKeySet();

    /** Keeps a late release from deleting the row of a lock that this host has just taken again. */
    private final KeyedLocks<String> changes =
            new KeyedLocks<>(WaitLimit.OPERATION, name -> "a change of the lock " + name);

    LockTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public boolean tryAcquire(String name) {
        try (var _ = changes.lock(name)) {
            pendingReleases.remove(name);
        }
        return !catalog.isShared() || catalog.write(Statement.of("""
                INSERT INTO locks (name, host, epoch) SELECT ?, id, epoch FROM hosts WHERE id = ?
                ON CONFLICT (name) DO UPDATE SET host = excluded.host, epoch = excluded.epoch
                WHERE locks.host = excluded.host OR NOT EXISTS (SELECT 1 FROM hosts h WHERE h.id = locks.host AND h.epoch = locks.epoch)
                """, name, catalog.host()));
    }

    /** Waits for the lock. The wait fails at the limit, at an interrupt, or once the lock is no longer wanted. */
    public void acquire(String name, WaitLimit limit, String awaited, BooleanSupplier wanted) {
        long deadline = limit.deadline();
        while (!tryAcquire(name)) {
            if (!wanted.getAsBoolean() || Thread.currentThread().isInterrupted()) {
                throw WaitLimit.cancelled(awaited);
            }
            if (System.nanoTime() - deadline >= 0) {
                throw limit.exceeded(awaited);
            }
            LockSupport.parkNanos(Duration.ofMillis(250).toNanos());
        }
    }

    public void release(String name) {
        if (catalog.isShared()) {
            pendingReleases.add(name);
            try {
                releasePending();
            } catch (FirepitException e) {
                PeriodicJob.logFailure("releasing a lock", e);
            }
        }
    }

    public void releasePending() {
        for (String name : List.copyOf(pendingReleases)) {
            try (var _ = changes.lock(name)) {
                if (pendingReleases.contains(name)) {
                    catalog.write(Statement.of("DELETE FROM locks WHERE name = ? AND host = ?", name, catalog.host()));
                    pendingReleases.remove(name);
                }
            }
        }
    }
}
