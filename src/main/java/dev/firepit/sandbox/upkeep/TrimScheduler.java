package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.store.Store;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.tenant.quotas.StorageMeter;
import dev.firepit.vm.machine.DiskTrim;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** Decides when a running sandbox's disk is trimmed. A quiet guest isn't asked anything. */
@Singleton
public final class TrimScheduler {
    private static final long MIN_BYTES = 2 << 20;

    /** A trim flushes the guest's cache and holds up its writes, so a busy guest is trimmed only for a larger gain. */
    private static final long MIN_BYTES_WHILE_WRITING = 64 << 20;

    /** After a step, a sandbox is left alone for this many times what it took. */
    private static final int COST_FACTOR = 10;

    private static final Duration SYNC_DEADLINE = Duration.ofSeconds(30);
    private static final Duration WAIT_AFTER_FALSE_ALARM = Duration.ofSeconds(10);
    private static final Duration WAIT_AFTER_FAILURE = Duration.ofSeconds(30);

    /** The counts are of the bytes that a machine has written to its disk. */
    private static final class Progress {
        long writtenAtLastSweep;
        boolean wasOverQuota;

        /** Whether it has been active since its disk was last seen to need nothing. */
        boolean unchecked;

        /** The count at which there was last nothing worth trimming. */
        volatile long writtenWhenClean;

        volatile long notBefore = System.nanoTime();

        /** Set by a trim in the background, which the tenant's last reading may be older than. */
        final AtomicBoolean trimmed = new AtomicBoolean();

        void waitFor(Duration time) {
            notBefore = System.nanoTime() + time.toNanos();
        }

        void waitInProportion(long beganAt) {
            waitFor(Duration.ofNanos(System.nanoTime() - beganAt).multipliedBy(COST_FACTOR));
        }
    }

    private final LiveSandboxes live;
    private final UpkeepScheduler upkeep;
    private final StorageMeter stored;
    private final Store store;

    private final ServerActivity activity;
    private final Map<Machine, Progress> progresses = new ConcurrentHashMap<>();

    TrimScheduler(
            LiveSandboxes live, UpkeepScheduler upkeep, StorageMeter stored, Store store, ServerActivity activity) {
        this.live = live;
        this.upkeep = upkeep;
        this.stored = stored;
        this.store = store;
        this.activity = activity;
    }

    /** Call every two seconds while the server is busy, from one thread. */
    public void sweep() {
        progresses.keySet().removeIf(Machine::hasExited);
        // A trim makes the guest write out its cache, which may not fit when the store is nearly full.
        boolean hasRoom = store.freeBytes() >= store.floor() / 2;
        Set<TenantId> overQuota = Set.copyOf(stored.overQuota());
        live.forEach((id, machine) -> {
            Progress progress = progresses.computeIfAbsent(machine, _ -> new Progress());
            boolean isOverQuota = overQuota.contains(id.tenant());
            progress.unchecked |= machine.isActive() || isOverQuota != progress.wasOverQuota;
            if (progress.unchecked && hasRoom && !machine.isPaused()) {
                startIfDue(id, machine, progress, isOverQuota);
                activity.note();
            }
        });
    }

    private void startIfDue(SandboxId id, Machine machine, Progress progress, boolean overQuota) {
        long written = machine.diskBytesWritten();
        if (overQuota && !progress.wasOverQuota) {
            // A disk that came from a snapshot may hold freed blocks without a write of its own.
            progress.writtenWhenClean = -1;
        }
        long minBytes = overQuota || written == progress.writtenAtLastSweep ? MIN_BYTES : MIN_BYTES_WHILE_WRITING;
        progress.wasOverQuota = overQuota;
        progress.writtenAtLastSweep = written;
        progress.unchecked = written != progress.writtenWhenClean;
        if (progress.unchecked && System.nanoTime() - progress.notBefore >= 0) {
            upkeep.start("trimming the disk of sandbox " + id, () -> {
                try {
                    check(id, machine, progress, written, minBytes);
                } catch (FirepitException e) {
                    // A sandbox that was paused, suspended or deleted meanwhile isn't an error.
                    if (machine.isAlive() && !machine.isPaused()) {
                        progress.waitFor(WAIT_AFTER_FAILURE);
                        throw e;
                    }
                }
            });
        }
    }

    private void check(SandboxId id, Machine machine, Progress progress, long written, long minBytes) {
        long began = System.nanoTime();
        long estimate = DiskTrim.estimate(machine);
        progress.waitInProportion(began);
        if (estimate < MIN_BYTES) {
            progress.writtenWhenClean = written;
        }
        if (estimate < minBytes) {
            return;
        }
        // Sync before the lock and the freeze, so that both are short.
        machine.guest().sync(SYNC_DEADLINE);
        if (!DiskTrim.isWorthwhile(machine)) {
            progress.writtenWhenClean = written;
            progress.waitFor(WAIT_AFTER_FALSE_ALARM);
            return;
        }
        try (var _ = live.lock(id)) {
            if (live.machine(id).equals(Optional.of(machine)) && !machine.isPaused()) {
                long frozenAt = System.nanoTime();
                progress.trimmed.set(DiskTrim.run(machine) > 0);
                progress.waitInProportion(frozenAt);
            }
        }
        // Measure after releasing the lock, or a pause that waited for it would end the guest for the delay.
        if (stored.isOverQuota(id.tenant())) {
            stored.measureNow(id.tenant());
        }
    }

    /**
     * Trims a running sandbox that is about to be paused for its tenant's quota, and returns whether that, or a trim
     * since the last call, freed anything. The caller must hold the sandbox's lock.
     */
    boolean trimBeforePause(Machine machine) {
        boolean trimmedEarlier =
                progresses.getOrDefault(machine, new Progress()).trimmed.getAndSet(false);
        try {
            return (DiskTrim.estimate(machine) >= MIN_BYTES && DiskTrim.run(machine) > 0) || trimmedEarlier;
        } catch (FirepitException e) {
            PeriodicJob.logFailure("trimming a guest's disk", e);
            return false;
        }
    }
}
