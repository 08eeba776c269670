package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.host.Store;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.tenant.quotas.StorageMeter;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MemoryBudget;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jboss.logging.Logger;

/** Pauses the sandboxes that take most of what is running out, and lets them go on once there is room again. */
@Singleton
public final class PressureMonitor {
    private static final Logger LOG = Logger.getLogger(PressureMonitor.class);

    /** A guest that merely runs commands takes less for a long time. */
    private static final long NOTICEABLE_BYTES = 8 << 20;

    /** For a tenant that has resumed over its quota: a guest must be able to boot, flush its cache and delete files. */
    private static final long CLEANUP_BYTES = 64 << 20;

    /** A guest can stall an operation that a pause has to wait for, and write on meanwhile. */
    private static final Duration PATIENCE = Duration.ofMillis(500);

    private enum Cause {
        DISK("the host's disk is nearly full, and it was among the heaviest writers", ""),
        MEMORY("the host's memory is nearly full, and it was among the fastest to grow", ""),
        QUOTA(
                "its tenant is over its quota of stored bytes, and it was writing",
                ". To delete files in it, resume it; if a program would keep writing, first suspend it without its memory");

        private final String notice;
        private final String verdict;

        Cause(String reason, String remedy) {
            verdict = "it was ended because " + reason + ", while an operation held up its pause";
            notice = "paused because " + reason + "; it goes on once there is room" + remedy;
        }

        long reading(Machine machine) {
            return this == MEMORY ? machine.ownMemoryBytes() : machine.diskBytesWritten();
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
    private final Meters meters;

    /** By machine, from when the shortage began. None is taken while there is plenty of room. */
    private final Map<Cause, Map<String, Long>> readings = new EnumMap<>(Cause.class);

    /** Since when each pause has waited for its sandbox's turn. */
    private final Map<SandboxId, Long> heldUp = new ConcurrentHashMap<>();

    /** Those whose writes so far don't count against the quota, because they have deleted more. */
    private final Set<SandboxId> forgiven = ConcurrentHashMap.newKeySet();

    /** What each one's tenant stored when its writes began to count against the quota. */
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
            Meters meters) {
        this.table = table;
        this.live = live;
        this.lifecycle = lifecycle;
        this.upkeep = upkeep;
        this.store = store;
        this.budget = budget;
        this.stored = stored;
        this.trims = trims;
        this.meters = meters;
    }

    /** Call ten times a second, from one thread. */
    public void sweep() {

        boolean memoryShort = budget.isShort();
        if (store.isBelowFloor()) {
            pauseTakers(Cause.DISK, _ -> true, !isDiskNearlyGone());
        } else {
            // Writers are quick, so the first sweep below the floor must already know who they are.
            var latest = new HashMap<String, Long>();
            if (store.freeBytes() < 2 * store.floor()) {
                live.forEach((_, machine) -> latest.put(machine.id(), Cause.DISK.reading(machine)));
            }
            readings.put(Cause.DISK, latest);
        }
        pauseTakers(Cause.MEMORY, _ -> memoryShort, true);
        for (SandboxId id : Set.copyOf(forgiven)) {
            Map<String, Long> written = readings.getOrDefault(Cause.QUOTA, new HashMap<>());
            live.machine(id).map(Machine::id).ifPresent(written::remove);
            storedAtStart.remove(id);
            forgiven.remove(id);
        }
        pauseTakers(Cause.QUOTA, id -> stored.isOverQuota(id.tenant()), false);
    }

    /** With {@code heaviestOnly}, those that took at least half as much as the one that took most. */
    private void pauseTakers(Cause cause, Predicate<SandboxId> watched, boolean heaviestOnly) {
        Map<String, Long> before = readings.getOrDefault(cause, Map.of());
        var now = new HashMap<String, Long>();
        var taken = new HashMap<SandboxId, Long>();
        live.forEach((id, machine) -> {
            if (!machine.isPaused() && watched.test(id)) {
                long reading = cause.reading(machine);
                long earlier = before.getOrDefault(machine.id(), reading);
                now.put(machine.id(), Math.min(earlier, reading));
                taken.put(id, reading - earlier);
            }
        });
        readings.put(cause, now);
        if (cause == Cause.QUOTA) {
            storedAtStart.keySet().retainAll(taken.keySet());
            taken.keySet().forEach(id -> storedAtStart.putIfAbsent(id, stored.lastOf(id.tenant())));
        }
        long most = taken.values().stream().max(Long::compare).orElse(0L);
        long least = Math.max(NOTICEABLE_BYTES, heaviestOnly ? most / 2 : 0);
        taken.forEach((id, bytes) -> {
            if (bytes >= (cause == Cause.QUOTA && stored.isCleaningUp(id.tenant()) ? CLEANUP_BYTES : least)) {
                upkeep.start("pausing sandbox " + id, () -> pause(id, cause));
                live.machine(id)
                        .filter(machine -> cannotWait(id, machine, cause, bytes))
                        .ifPresent(machine -> upkeep.start("ending sandbox " + id, () -> machine.fail(cause.verdict)));
            }
        });
    }

    private boolean cannotWait(SandboxId id, Machine machine, Cause cause, long taken) {
        Long since = heldUp.get(id);
        return since != null
                && System.nanoTime() - since > PATIENCE.toNanos()
                && switch (cause) {
                    case DISK -> isDiskNearlyGone();
                    // An honest sync writes no more than the guest's memory holds.
                    case QUOTA -> taken > machine.size().memoryBytes();
                    // The kernel sees to that.
                    case MEMORY -> false;
                };
    }

    private boolean isDiskNearlyGone() {
        return store.freeBytes() < store.floor() / 4;
    }

    private void pause(SandboxId id, Cause cause) {
        heldUp.put(id, System.nanoTime());
        try (var _ = live.turn(id)) {
            if (cause == Cause.QUOTA && isSparedByTrim(id)) {
                return;
            }
            heldUp.remove(id);
            if (lifecycle.restrain(id, cause.notice)) {
                LOG.warnf("sandbox %s was %s", id, cause.notice);
                meters.pausedFor(cause.name().toLowerCase(Locale.ROOT));
            }
        } finally {
            heldUp.remove(id);
        }
    }

    /** Deleted files must not get a sandbox paused, nor must the writes that deleting them takes. */
    private boolean isSparedByTrim(SandboxId id) {
        if (forgiven.contains(id) || !stored.isOverQuota(id.tenant())) {
            return true;
        }
        // Not the latest reading, or a guest could grow for ever by deleting a little before each pause.
        long before = storedAtStart.getOrDefault(id, Long.MAX_VALUE);
        boolean freed = live.machine(id)
                .filter(machine -> !machine.isPaused())
                .map(trims::trimBeforePause)
                .orElse(false);
        // The guest could stall the trim, but the time that measuring takes is the host's.
        heldUp.remove(id);
        if (freed && stored.measureNow(id.tenant()) < before) {
            forgiven.add(id);
            return true;
        }
        return false;
    }

    /** Lets one go on at each call, so that they don't take it all back at once. */
    public void relieve() {
        if (!store.hasFree(store.floor() * 3 / 2) || !budget.isAtEase()) {
            return;
        }
        table.pausedWithNotice().stream()
                .map(SandboxId::of)
                .filter(id -> !stored.isOverQuota(id.tenant()))
                .findFirst()
                .ifPresent(id -> upkeep.start("releasing sandbox " + id, () -> lifecycle.release(id)));
    }
}
