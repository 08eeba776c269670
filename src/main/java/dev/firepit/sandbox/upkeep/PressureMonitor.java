package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.store.Store;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.tenant.quotas.StorageMeter;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MemoryBudget;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jboss.logging.Logger;

/** Pauses the heaviest users of disk or memory when either runs short, and resumes them once there is room again. */
@Singleton
final class PressureMonitor {
    private static final Logger LOG = Logger.getLogger(PressureMonitor.class);

    /** The least growth that gets a sandbox paused. A guest that only runs commands stays below it for a long time. */
    private static final long MIN_GROWTH_BYTES = 8 << 20;

    /** What a sandbox that was resumed over its quota may write: enough to boot, flush its cache and delete files. */
    private static final long CLEANUP_ALLOWANCE_BYTES = 64 << 20;

    /** How long a pause may wait for the lock. A guest can stall the operation that holds it, and keep writing. */
    private static final Duration MAX_PAUSE_WAIT = Duration.ofMillis(500);

    private static final Duration RESUME_PERIOD = Duration.ofSeconds(1);

    /** How often the catalog is asked for sandboxes to resume, while it had none and none has been paused since. */
    private static final Duration RESUME_PERIOD_WHILE_NONE = Duration.ofSeconds(30);

    /**
     * One sandbox is resumed in each period for this many CPUs, so that together they don't use up the room at once.
     */
    private static final int CPUS_PER_RESUME = 8;

    private enum Reason {
        DISK("the host's disk is nearly full, and it was among the heaviest writers", ""),
        MEMORY("the host's memory is nearly full, and it was among the fastest to grow", ""),
        QUOTA(
                "its tenant is over its quota of stored bytes, and it was writing",
                ". To delete files in it, resume it; if a program would keep writing, first suspend it without its memory");

        private final String notice;
        private final String failure;

        Reason(String reason, String remedy) {
            failure = "it was ended because " + reason + ", while an operation held up its pause";
            notice = "paused because " + reason + "; it goes on once there is room" + remedy;
        }

        long reading(Machine machine) {
            return this == MEMORY ? machine.privateMemoryBytes() : machine.diskBytesWritten();
        }
    }

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final LifecycleService lifecycle;
    private final UpkeepScheduler upkeep;
    private final Store store;
    private final MemoryBudget budget;
    private final StorageMeter stored;
    private final TrimScheduler trims;
    private final PoolService pools;
    private final Meters meters;

    /** Each machine's reading from when the shortage began. None is taken while there is plenty of room. */
    private final Map<Reason, Map<String, Long>> readings = new EnumMap<>(Reason.class);

    private final Map<Reason, ScanPacer> pacers = new EnumMap<>(Reason.class);

    /** Set when a pause has ended, which outdates the readings whatever the pacers say. */
    private final AtomicBoolean readingsOutdated = new AtomicBoolean();

    /** Whether any sandbox may be waiting to be resumed, including one that an earlier server paused. */
    private final AtomicBoolean mayHavePaused = new AtomicBoolean(true);

    private long resumedAt = System.nanoTime();

    /** When each pending pause began to wait for its sandbox's lock. */
    private final Map<SandboxId, Long> waitingSince = new ConcurrentHashMap<>();

    /** The sandboxes whose writes so far don't count against the quota, because they deleted more than they wrote. */
    private final Set<SandboxId> exempt = ConcurrentHashMap.newKeySet();

    /** What each sandbox's tenant stored when the sandbox's writes began to count against the quota. */
    private final Map<SandboxId, Long> storedAtStart = new ConcurrentHashMap<>();

    PressureMonitor(
            SandboxTable table,
            LiveSandboxes live,
            LifecycleService lifecycle,
            UpkeepScheduler upkeep,
            Store store,
            MemoryBudget budget,
            StorageMeter stored,
            TrimScheduler trims,
            PoolService pools,
            Meters meters) {
        this.table = table;
        this.live = live;
        this.lifecycle = lifecycle;
        this.upkeep = upkeep;
        this.store = store;
        this.budget = budget;
        this.stored = stored;
        this.trims = trims;
        this.pools = pools;
        this.meters = meters;
    }

    /**
     * Call from one thread. While there is plenty of room, this reads only the host's totals. It never waits for the
     * store to grow, because that is slowest when guests write fastest.
     */
    void check() {
        boolean urgent = readingsOutdated.getAndSet(false) || !waitingSince.isEmpty();
        long freeDisk = store.freeBytes();
        boolean growing = store.wouldGrow(freeDisk);
        if (growing) {
            upkeep.start("growing the store", store::grow);
        }
        // A store that can grow is short only if the writers are outrunning it.
        watch(Reason.DISK, freeDisk, growing ? store.floor() / 2 : store.floor(), urgent);
        long availableMib = budget.availableMib();
        long minMib = budget.minAvailableMib();
        if (availableMib < minMib) {
            pools.releaseMemory();
        }
        watch(Reason.MEMORY, availableMib << 20, minMib << 20, urgent);
        watchQuotas(freeDisk, urgent);

        Duration period = mayHavePaused.get() ? RESUME_PERIOD : RESUME_PERIOD_WHILE_NONE;
        if (System.nanoTime() - resumedAt >= period.toNanos()) {
            resumedAt = System.nanoTime();
            upkeep.start("releasing sandboxes", this::resumeSome);
        }
    }

    private void watch(Reason cause, long freeBytes, long minimumBytes, boolean urgent) {
        Shortage shortage = Shortage.of(freeBytes, minimumBytes);
        boolean due = pacer(cause).isDue(freeBytes, minimumBytes, System.nanoTime());
        if (shortage == Shortage.NONE) {
            readings.remove(cause);
        } else if (due || urgent) {
            if (shortage == Shortage.NEAR) {
                // Growth then counts from now, so nothing is paused.
                readings.remove(cause);
            }
            int scanned = pauseHeavyUsers(cause, _ -> true, shortage != Shortage.CRITICAL);
            pacer(cause).noteScan(freeBytes, scanned, System.nanoTime());
        }
    }

    private ScanPacer pacer(Reason cause) {
        return pacers.computeIfAbsent(cause, _ -> new ScanPacer());
    }

    private void watchQuotas(long freeDisk, boolean urgent) {
        for (SandboxId id : Set.copyOf(exempt)) {
            Map<String, Long> written = readings.getOrDefault(Reason.QUOTA, new HashMap<>());
            live.machine(id).map(Machine::id).ifPresent(written::remove);
            storedAtStart.remove(id);
            exempt.remove(id);
        }
        Set<TenantId> overQuota = Set.copyOf(stored.overQuota());
        if (overQuota.isEmpty()) {
            readings.remove(Reason.QUOTA);
            storedAtStart.clear();
        } else if (pacer(Reason.QUOTA).isDue(freeDisk, store.floor(), System.nanoTime()) || urgent) {
            int scanned = pauseHeavyUsers(Reason.QUOTA, id -> overQuota.contains(id.tenant()), false);
            pacer(Reason.QUOTA).noteScan(freeDisk, scanned, System.nanoTime());
        }
    }

    /**
     * With {@code heaviestOnly}, this pauses only those that grew at least half as much as the one that grew most.
     * Returns how many sandboxes it read.
     */
    private int pauseHeavyUsers(Reason cause, Predicate<SandboxId> watched, boolean heaviestOnly) {
        Map<String, Long> before = readings.getOrDefault(cause, Map.of());
        var now = new HashMap<String, Long>();
        var growth = new HashMap<SandboxId, Long>();
        live.forEach((id, machine) -> {
            if (!machine.isPaused() && watched.test(id)) {
                long reading = cause.reading(machine);
                long earlier = before.getOrDefault(machine.id(), reading);
                now.put(machine.id(), Math.min(earlier, reading));
                growth.put(id, reading - earlier);
            }
        });
        readings.put(cause, now);
        if (cause == Reason.QUOTA) {
            storedAtStart.keySet().retainAll(growth.keySet());
            growth.keySet().forEach(id -> storedAtStart.putIfAbsent(id, stored.lastBytes(id.tenant())));
        }
        long largest = growth.values().stream().max(Long::compare).orElse(0L);
        long threshold = Math.max(MIN_GROWTH_BYTES, heaviestOnly ? largest / 2 : 0);
        growth.forEach((id, bytes) -> {
            if (bytes
                    >= (cause == Reason.QUOTA && stored.isCleaningUp(id.tenant())
                            ? CLEANUP_ALLOWANCE_BYTES
                            : threshold)) {
                upkeep.start("pausing sandbox " + id, () -> pause(id, cause));
                live.machine(id)
                        .filter(machine -> mustBeEnded(id, machine, cause, bytes))
                        .ifPresent(machine -> upkeep.start("ending sandbox " + id, () -> machine.fail(cause.failure)));
            }
        });
        return growth.size();
    }

    private boolean mustBeEnded(SandboxId id, Machine machine, Reason cause, long growth) {
        Long since = waitingSince.get(id);
        return since != null
                && System.nanoTime() - since > MAX_PAUSE_WAIT.toNanos()
                && switch (cause) {
                    case DISK -> isDiskNearlyFull();
                    // A sync that isn't being abused writes no more than the guest's memory holds.
                    case QUOTA -> growth > machine.size().memoryBytes();
                    // The kernel's out-of-memory killer handles this case.
                    case MEMORY -> false;
                };
    }

    private boolean isDiskNearlyFull() {
        long free = store.freeBytes();
        return Shortage.of(free, store.floor()) == Shortage.CRITICAL && !store.wouldGrow(free);
    }

    private void pause(SandboxId id, Reason cause) {
        waitingSince.put(id, System.nanoTime());
        try (var _ = live.lock(id)) {
            if (cause == Reason.QUOTA && isSparedByTrim(id)) {
                return;
            }
            waitingSince.remove(id);
            if (lifecycle.pauseByHost(id, cause.notice)) {
                mayHavePaused.set(true);
                LOG.warnf("sandbox %s was %s", id, cause.notice);
                meters.recordPressurePause(cause.name().toLowerCase(Locale.ROOT));
            }
        } finally {
            readingsOutdated.set(true);
            waitingSince.remove(id);
        }
    }

    /** Deleted files must not get a sandbox paused, nor must the writes that deleting them takes. */
    private boolean isSparedByTrim(SandboxId id) {
        if (exempt.contains(id) || !stored.isOverQuota(id.tenant())) {
            return true;
        }
        // Compare with the first reading, not the latest, or a guest could grow for ever by deleting a little before
        // each pause.
        long before = storedAtStart.getOrDefault(id, Long.MAX_VALUE);
        boolean freed = live.machine(id)
                .filter(machine -> !machine.isPaused())
                .map(trims::trimBeforePause)
                .orElse(false);
        // The guest can stall the trim but not the measurement, so it mustn't be ended for the time that takes.
        waitingSince.remove(id);
        if (freed && stored.measureNow(id.tenant()) < before) {
            exempt.add(id);
            return true;
        }
        return false;
    }

    private void resumeSome() {
        if (!store.hasFree(store.floor() * 3 / 2) || !budget.hasHeadroom()) {
            return;
        }
        // Cleared before the query, so that a pause that the query misses sets it again.
        mayHavePaused.set(false);
        List<SandboxRow> paused;
        try (var askAgain = new Undo()) {
            askAgain.add(() -> mayHavePaused.set(true));
            paused = table.pausedByHost();
            if (paused.isEmpty()) {
                askAgain.dismiss();
            }
        }
        paused.stream()
                .map(SandboxId::of)
                .filter(id -> !stored.isOverQuota(id.tenant()))
                .limit(Math.ceilDiv(HostInfo.cpus(), CPUS_PER_RESUME))
                .forEach(id -> upkeep.start("releasing sandbox " + id, () -> lifecycle.resumeIfPausedByHost(id)));
    }
}
