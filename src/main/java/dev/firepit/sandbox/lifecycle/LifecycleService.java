package dev.firepit.sandbox.lifecycle;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.PausedByHost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.lifecycle.Suspender.Contents;
import dev.firepit.sandbox.lifecycle.VmStarter.Started;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** Pauses, suspends and resumes sandboxes. A failure before the catalog's commit leaves the sandbox as it was. */
@Singleton
public final class LifecycleService {
    /** The sandbox after {@link #ensureRunning}, and whether it had to be resumed. */
    public record EnsureRunningResult(Sandbox sandbox, boolean resumed) {}

    private final SandboxStatusWriter statuses;
    private final SandboxUpdates updates;
    private final LiveSandboxes live;
    private final Suspender suspender;
    private final MachineService machines;
    private final VmStarter starter;
    private final StartAfterBoot startAfterBoot;
    private final SnapshotPins pins;
    private final QuotaService quotas;
    private final MemoryBudget budget;
    private final LostSandboxRestorer lostRestorer;
    private final ExpiryRules expiry;
    private final Clock clock;
    private final MountService mounts;
    private final Set<SandboxId> suspending = ConcurrentHashMap.newKeySet();

    LifecycleService(
            SandboxStatusWriter statuses,
            SandboxUpdates updates,
            LiveSandboxes live,
            Suspender suspender,
            MachineService machines,
            VmStarter starter,
            StartAfterBoot startAfterBoot,
            SnapshotPins pins,
            QuotaService quotas,
            MemoryBudget budget,
            LostSandboxRestorer lostRestorer,
            ExpiryRules expiry,
            Clock clock,
            MountService mounts) {
        this.mounts = mounts;
        this.statuses = statuses;
        this.updates = updates;
        this.live = live;
        this.suspender = suspender;
        this.machines = machines;
        this.starter = starter;
        this.startAfterBoot = startAfterBoot;
        this.pins = pins;
        this.quotas = quotas;
        this.budget = budget;
        this.lostRestorer = lostRestorer;
        this.expiry = expiry;
        this.clock = clock;
    }

    /** Keeps the sandbox in memory, using no CPU. Open streams wait. */
    public Sandbox pause(SandboxId id) {
        return pauseIf(id, _ -> true);
    }

    /** Like {@link #pause}, but leaves the sandbox running unless its row passes the test at the commit. */
    public Sandbox pauseIf(SandboxId id, Predicate<SandboxRow> stillWanted) {
        try (var _ = live.lock(id);
                var undo = new Undo()) {
            SandboxRow row = live.require(id, "pause", Transition.PAUSE);
            Machine machine = live.requireMachine(id);
            Activity activity = live.activity(id).orElseThrow();
            live.collectOutcomes(id);
            // A call that is open may write after the sync. No new one begins while the lock is held.
            boolean unused = !activity.isInUse();
            boolean synced = GuestPause.pause(machine, undo);
            if (statuses.commit(StatusChange.of(row, Transition.PAUSE, new Paused(machine.id()))
                    .onlyIf(stillWanted))) {
                activity.recordPause(unused && synced);
                undo.dismiss();
            }
            return live.sandbox(id);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /**
     * Pauses a running sandbox for lack of disk or memory, and returns whether it did. The guest is not synced first,
     * since that would write even more.
     */
    public boolean pauseByHost(SandboxId id, String notice) {
        try (var _ = live.lock(id);
                var undo = new Undo()) {
            SandboxRow row = live.current(id);
            // Only the status is read, since a sandbox whose row is damaged can fill the disk like any other.
            if (!Transition.PAUSE_BY_HOST.isAllowedFrom(row.status())) {
                return false;
            }
            Machine machine = live.requireMachine(id);
            machine.pause();
            undo.add(machine::resume);
            var change = StatusChange.of(row, Transition.PAUSE_BY_HOST, new PausedByHost(machine.id(), notice));
            Cause.of(Cause.Type.PRESSURE).run(() -> statuses.commit(change));
            undo.dismiss();
            return true;
        }
    }

    /** Undoes {@link #pauseByHost}, unless the sandbox has changed status since. */
    public void resumeIfPausedByHost(SandboxId id) {
        try (var _ = live.lock(id)) {
            SandboxRow row = live.current(id);
            if (row.status() instanceof PausedByHost) {
                Cause.of(Cause.Type.PRESSURE).run(() -> unpause(row, false));
            }
        }
    }

    /**
     * Saves the sandbox in a snapshot, and releases its memory, process and network.
     *
     * @param keepMemory false gives up its processes, so that it resumes by booting
     */
    public Sandbox suspend(SandboxId id, boolean keepMemory) {
        return suspendIf(id, keepMemory, _ -> true);
    }

    /** Like {@link #suspend}, but leaves the sandbox as it was unless its row passes the test at the commit. */
    public Sandbox suspendIf(SandboxId id, boolean keepMemory, Predicate<SandboxRow> stillWanted) {
        return suspend(id, keepMemory, stillWanted, false);
    }

    /** Like {@link #suspendIf}, and clears the time to live whatever the policy says. */
    public void suspendAtExpiry(SandboxId id, boolean keepMemory, Predicate<SandboxRow> stillDue) {
        suspend(id, keepMemory, stillDue, true);
    }

    /** Stays true until the suspend's commit can be read, or it has failed. */
    public boolean isSuspending(SandboxId id) {
        return suspending.contains(id);
    }

    private Sandbox suspend(SandboxId id, boolean keepMemory, Predicate<SandboxRow> stillWanted, boolean expired) {
        try (var _ = live.lock(id);
                var cleanUp = new Undo()) {
            SandboxRow row = live.require(id, "suspend", Transition.SUSPEND);
            Machine machine = live.requireMachine(id);
            suspending.add(id);
            cleanUp.add(() -> suspending.remove(id));
            live.collectOutcomes(id);
            suspender.suspend(
                    machine,
                    keepMemory ? Contents.MEMORY_AND_DISK : diskContents(row, machine),
                    snapshot -> StatusChange.of(row, Transition.SUSPEND, new Suspended(snapshot))
                            .onlyIf(stillWanted, current -> expiry.optionsAfterSuspend(current, expired)),
                    () -> live.remove(id));
            return live.sandbox(id);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** A pause by the host doesn't sync the guest, and an open call may have written after any other pause's sync. */
    private Contents diskContents(SandboxRow row, Machine machine) {
        boolean flushed = machine.isPaused()
                && !(row.status() instanceof PausedByHost)
                && live.activity(SandboxId.of(row)).orElseThrow().wasSyncedAtPause();
        return flushed ? Contents.FLUSHED_DISK : Contents.DISK;
    }

    /** With {@code fromDisk}, boots a suspended sandbox from its disk, giving up its processes. */
    public Sandbox resume(SandboxId id, boolean fromDisk) {
        return startAfterBoot.awaitReady(resume(id, fromDisk, Optional.empty()));
    }

    /** {@code ttl} replaces the policy's {@code resumeTtlSeconds}, if the policy has one. */
    private Sandbox resume(SandboxId id, boolean fromDisk, Optional<Duration> ttl) {
        try (var _ = live.lock(id)) {
            SandboxRow row = live.current(id);
            Sandbox sandbox = Sandbox.of(row);
            if (Transition.UNPAUSE.isAllowedFrom(row.status())) {
                unpause(row, fromDisk);
            } else if (Transition.START.isAllowedFrom(row.status())) {
                start(row, fromDisk);
            } else {
                throw LiveSandboxes.wrongState(sandbox, "resume");
            }
            // A parked sandbox keeps the time to live that it had.
            return row.status().isParked()
                    ? live.sandbox(id)
                    : setOptions(live.row(id), current -> expiry.optionsAfterResume(current, ttl));
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** Skips the write if the change does nothing to this row, which must have just been read. */
    private Sandbox setOptions(SandboxRow row, Function<SandboxRow, Options> change) {
        return Sandbox.of(
                change.apply(row).equals(Options.of(row))
                        ? row
                        : updates.setOptions(row.tenant(), row.id(), change)
                                .orElseThrow(() -> LiveSandboxes.notFound(SandboxId.of(row))));
    }

    /**
     * Resumes the sandbox unless it is running, and makes its time to live at least {@code ttl}.
     *
     * @param check sees the sandbox before anything is done to it, and refuses by throwing
     */
    public EnsureRunningResult ensureRunning(SandboxId id, Duration ttl, boolean fromDisk, Consumer<Sandbox> check) {
        EnsureRunningResult result = extendAndResume(id, ttl, fromDisk, check);
        return result.resumed() ? new EnsureRunningResult(startAfterBoot.awaitReady(result.sandbox()), true) : result;
    }

    private EnsureRunningResult extendAndResume(SandboxId id, Duration ttl, boolean fromDisk, Consumer<Sandbox> check) {
        SandboxUpdate update = new SandboxUpdate().extendTtl(ttl);
        Function<SandboxRow, Options> extension = row -> update.applyTo(row, clock.instant());
        SandboxRow seen = live.row(id);
        check.accept(Sandbox.of(seen));
        // Extend it first too, or it could expire while this call waits for the lock or for the resume.
        setOptions(seen, extension);
        try (var _ = live.lock(id)) {
            SandboxRow row = live.current(id);
            Sandbox before = Sandbox.of(row);
            check.accept(before);
            boolean asleep = before.state() != RUNNING;
            if (!asleep && row.ownership().equals(seen.ownership())) {
                return new EnsureRunningResult(before, false);
            }
            if (asleep) {
                resume(id, fromDisk, Optional.of(ttl));
            }
            return new EnsureRunningResult(setOptions(live.row(id), extension), asleep);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** Resumes a paused or suspended sandbox if its policy says so. The caller must hold the sandbox's lock. */
    Sandbox wakeIfPolicyAllows(SandboxId id) {
        SandboxRow row = live.current(id);
        Sandbox sandbox = Sandbox.of(row);
        if (row.status() instanceof Parked) {
            throw SandboxTable.moved(id.value());
        }
        boolean asleep = sandbox.state() == PAUSED || sandbox.state() == SUSPENDED;
        return asleep && sandbox.policy().wakes() ? resume(id, false, Optional.empty()) : sandbox;
    }

    private void unpause(SandboxRow row, boolean fromDisk) {
        var id = SandboxId.of(row);
        if (fromDisk) {
            throw FirepitException.invalid("fromDisk", "a paused sandbox is in memory; suspend it first");
        }
        boolean pausedByHost = row.status() instanceof PausedByHost;
        if (pausedByHost) {
            // Without free memory, the host would only have to pause it again.
            budget.requireReserve();
        }
        quotas.admitUnpause(id.tenant(), pausedByHost);
        Machine machine = live.requireMachine(id);
        try (var undo = new Undo()) {
            machine.resume();
            undo.add(machine::pause);
            GuestPause.setClock(machine);
            statuses.commit(StatusChange.of(row, Transition.UNPAUSE, new Running(machine.id(), null)));
            undo.dismiss();
        }
        mounts.catchUp(id, machine, false);
        live.activity(id).ifPresent(Activity::touch);
    }

    private void start(SandboxRow row, boolean fromDisk) {
        Sandbox sandbox = Sandbox.of(row);
        try (var claims = new Undo()) {
            // A parked sandbox was within the quota when the host suspended it.
            if (!row.status().isParked()) {
                claims.add(quotas.claimForResume(row.tenant(), row.id(), sandbox.size())::close);
            }
            if (row.status() instanceof Lost) {
                lostRestorer.restore(row, fromDisk);
            } else if (row.status().snapshot() != null) {
                restore(row, row.status().snapshot(), fromDisk);
            } else {
                reboot(row, requireNonNull(row.status().machine()));
            }
        }
    }

    private void restore(SandboxRow row, String snapshot, boolean fromDisk) {
        try (var pin = pins.pin(snapshot)) {
            install(row, starter.from(pin, VmStarter.Owner.of(row), true, fromDisk));
        }
    }

    private void reboot(SandboxRow row, String endedMachine) {
        install(
                row,
                starter.fromDisk(machines.diskOf(endedMachine), Sandbox.sizeOf(row.spec()), VmStarter.Owner.of(row)));
        machines.discard(endedMachine);
    }

    private void install(SandboxRow row, Started started) {
        live.install(StatusChange.of(row, Transition.START, started.status()), started.machine());
    }
}
