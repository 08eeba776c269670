package dev.firepit.base.catalog.fleet;

import static dev.firepit.base.error.ErrorCode.NOT_READY;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.PeriodicJob;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** The table {@code locks}: what one host of a fleet does for all. It keeps out other hosts, not this one's other threads. */
@Singleton
public final class LockTable {
    private final Catalog catalog;

    /** Those that couldn't be released, and would otherwise last as long as this server. */
    private final Set<String> owed = ConcurrentHashMap.newKeySet();

    LockTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public boolean tryTake(String name) {
        owed.remove(name);
        return !catalog.isShared() || catalog.write(Statement.of("""
                INSERT INTO locks (name, host, epoch) SELECT ?, id, epoch FROM hosts WHERE id = ?
                ON CONFLICT (name) DO UPDATE SET host = excluded.host, epoch = excluded.epoch
                WHERE locks.host = excluded.host OR NOT EXISTS (SELECT 1 FROM hosts h WHERE h.id = locks.host AND h.epoch = locks.epoch)
                """, name, catalog.host()));
    }

    /** Waits for it, until it is no longer wanted. */
    public void take(String name, BooleanSupplier wanted) {
        while (!tryTake(name)) {
            if (!wanted.getAsBoolean() || Thread.currentThread().isInterrupted()) {
                throw new FirepitException(NOT_READY, "the wait was given up");
            }
            LockSupport.parkNanos(Duration.ofMillis(250).toNanos());
        }
    }

    public void release(String name) {
        if (catalog.isShared()) {
            owed.add(name);
            try {
                releaseOwed();
            } catch (FirepitException e) {
                PeriodicJob.report("releasing a lock", e);
            }
        }
    }

    public void releaseOwed() {
        for (String name : List.copyOf(owed)) {
            catalog.write(Statement.of("DELETE FROM locks WHERE name = ? AND host = ?", name, catalog.host()));
            owed.remove(name);
        }
    }
}
