package dev.firepit.sandbox.pool;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Holds this host's pools, and evicts from them. A VM that is being restored for a pool, or destroyed, has memory but
 * is in no pool. Such <em>changes</em> are counted, so that a start that lacks memory can wait for them. This object's
 * monitor is taken before a pool's, and neither is held while a VM starts or ends.
 */
@Singleton
final class WarmPools {
    /** No pool is filled this soon after an eviction, so that none takes the freed memory before the sandbox does. */
    private static final Duration HOLD_AFTER_EVICTION = Duration.ofSeconds(1);

    private final Duration window;
    private final PoolLimits limits;
    private final Map<PoolKey, Pool> pools = new ConcurrentHashMap<>();
    private volatile Consumer<Pool> listener = _ -> {};
    private volatile long changesEnded;
    private int changesUnderWay;
    private long holdUntil = System.nanoTime();

    WarmPools(Settings settings) {
        this.window = settings.pool().window();
        this.limits = new PoolLimits(settings.pool(), HostInfo.cpus());
    }

    PoolLimits limits() {
        return limits;
    }

    /** Tells the listener of each pool in which a change has ended. */
    void watch(Consumer<Pool> listener) {
        this.listener = listener;
    }

    Pool findOrAdd(PoolKey key) {
        return pools.computeIfAbsent(key, _ -> new Pool(key, new PoolTarget(0, limits.max(), window)));
    }

    Optional<Pool> find(PoolKey key) {
        return Optional.ofNullable(pools.get(key));
    }

    boolean contains(Pool pool) {
        return pool.equals(pools.get(pool.key()));
    }

    Collection<Pool> all() {
        return pools.values();
    }

    /** Forgets a pool, unless it has a VM or is about to get one. */
    void removeIfEmpty(Pool pool) {
        if (pool.heldOrRestoring() == 0) {
            pools.remove(pool.key(), pool);
        }
    }

    /** Returns false if a sandbox needs the memory. Otherwise the caller must call {@link #endRestore}. */
    synchronized boolean beginRestore(Pool pool) {
        if (System.nanoTime() - holdUntil < 0) {
            return false;
        }
        changesUnderWay++;
        pool.beginRestore();
        return true;
    }

    void endRestore(Pool pool, Optional<Pool.Warm> restored) {
        pool.endRestore(restored);
        endChange(pool);
    }

    /** Destroys the VMs that {@code take} removes from the pool, on the executor. Returns whether there were any. */
    boolean destroy(Pool pool, Supplier<List<Machine>> take, Executor executor) {
        List<Machine> taken;
        synchronized (this) {
            taken = take.get();
            if (taken.isEmpty()) {
                return false;
            }
            changesUnderWay++;
        }
        executor.execute(() -> {
            try {
                Parallel.forEach(taken, HostInfo.cpus(), Machine::destroy);
            } finally {
                endChange(pool);
            }
        });
        return true;
    }

    private void endChange(Pool pool) {
        // Before the count falls, so that whoever waits for the pools to settle finds the listener told.
        listener.accept(pool);
        synchronized (this) {
            changesUnderWay--;
            changesEnded++;
            notifyAll();
        }
    }

    /** Destroys one VM of the largest pool, and returns whether there was one. */
    boolean evictOne() {
        synchronized (this) {
            holdUntil = System.nanoTime() + HOLD_AFTER_EVICTION.toNanos();
        }
        for (Optional<Pool> pool = largest(); pool.isPresent(); pool = largest()) {
            Pool victim = pool.get();
            if (destroy(victim, () -> victim.takeAny().stream().toList(), Runnable::run)) {
                return true;
            }
        }
        return false;
    }

    private Optional<Pool> largest() {
        return pools.values().stream().filter(pool -> pool.held() > 0).max(Comparator.comparingInt(Pool::held));
    }

    /** A number to read before a start, and to give to {@link #makeRoom} if that start lacks memory. */
    long changesEnded() {
        return changesEnded;
    }

    /**
     * Evicts a VM, or else waits for a change to end. Returns false if the start isn't worth another try, because the
     * pools have no memory, and have given none back since {@code changesEndedBefore}.
     */
    boolean makeRoom(long changesEndedBefore) {
        if (evictOne()) {
            return true;
        }
        synchronized (this) {
            while (changesUnderWay > 0 && changesEnded == changesEndedBefore) {
                awaitChange();
            }
            return changesEnded != changesEndedBefore;
        }
    }

    /** Counts a pool's warm VMs at a moment when none is being restored or destroyed. */
    synchronized int settledCount(PoolKey key) {
        while (changesUnderWay > 0) {
            awaitChange();
        }
        return find(key).map(Pool::size).orElse(0);
    }

    @SuppressWarnings("WaitNotInLoop") // Each caller loops.
    private synchronized void awaitChange() {
        try {
            wait();
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }
}
