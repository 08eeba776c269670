package dev.firepit.sandbox.lifecycle;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.Timestamps;
import dev.firepit.sandbox.lifecycle.VmStarter.Started;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** Pause, suspend and resume. The catalog's commit decides each: a failure before it leaves the sandbox as it was. */
@Singleton
public final class LifecycleService {
    private final SandboxTable table;
    private final SandboxUpdates updates;
    private final SandboxCapturer capturer;
    private final LiveSandboxes live;
    private final MachineCapturer captures;
    private final MachineService machines;
    private final VmStarter starter;
    private final SnapshotPins pins;
    private final QuotaService quotas;
    private final MemoryBudget budget;
    private final LostSandboxRestorer lostRestorer;
    private final Set<SandboxId> suspending = ConcurrentHashMap.newKeySet();

    LifecycleService(
            SandboxTable table,
            SandboxUpdates updates,
            LiveSandboxes live,
            MachineCapturer captures,
            MachineService machines,
            VmStarter starter,
            SandboxCapturer capturer,
            SnapshotPins pins,
            QuotaService quotas,
            MemoryBudget budget,
            LostSandboxRestorer lostRestorer) {
        this.lostRestorer = lostRestorer;
        this.table = table;
        this.updates = updates;
        this.live = live;
        this.captures = captures;
        this.machines = machines;
        this.starter = starter;
        this.capturer = capturer;
        this.pins = pins;
        this.quotas = quotas;
        this.budget = budget;
    }

    /** Keeps it in memory, using no CPU. Open streams wait. */
    public Sandbox pause(SandboxId id) {
        return pauseIf(id, _ -> true);
    }

    /** The sandbox goes on as it was unless its row passes the test at the commit. */
    public Sandbox pauseIf(SandboxId id, Predicate<SandboxRow> stillWanted) {
        try (var _ = live.turn(id);
                var undo = new Undo()) {
            SandboxRow row = live.require(id, "pause", RUNNING);
            Machine machine = live.held(id);
            Activity activity = live.activity(id).orElseThrow();
            // A call that is open may write after the sync. No new one begins while the lock is held.
            boolean unused = !activity.isInUse();
            boolean synced = GuestPause.hold(machine, undo);
            if (updates.setStatusIf(
                    row,
                    Statuses.paused(machine, null),
                    now -> Optional.of(now).filter(stillWanted).map(Options::of))) {
                activity.notePause(unused && synced);
                undo.dismiss();
            }
            return live.sandbox(id);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** Pauses it if it runs, without the sync that would write yet more. Returns whether it did. */
    public boolean restrain(SandboxId id, String notice) {
        try (var _ = live.turn(id);
                var undo = new Undo()) {
            SandboxRow row = live.current(id);
            // Only the state is read, since a sandbox whose row is damaged can fill the disk like any other.
            if (SandboxState.of(row.status().state()) != RUNNING) {
                return false;
            }
            Machine machine = live.held(id);
            machine.pause();
            undo.add(machine::resume);
            table.setStatus(row, Statuses.paused(machine, notice));
            undo.dismiss();
            return true;
        }
    }

    /** Undoes {@link #restrain}, unless something else has been done to it since. */
    public void release(SandboxId id) {
        try (var _ = live.turn(id)) {
            SandboxRow row = live.current(id);
            if (SandboxState.of(row.status().state()) == PAUSED && row.status().notice() != null) {
                unpause(row, false);
            }
        }
    }

    /**
     * Puts it on the disk, and releases its memory, process and network.
     *
     * @param keepMemory false gives up its processes, so that it resumes by booting
     */
    public Sandbox suspend(SandboxId id, boolean keepMemory) {
        return suspendIf(id, keepMemory, _ -> true);
    }

    /** The sandbox goes on as it was unless its row passes the test at the commit. */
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
        try (var _ = live.turn(id);
                var cleanUp = new Undo();
                var undo = new Undo()) {
            SandboxRow row = live.require(id, "suspend", RUNNING, PAUSED);
            Machine machine = live.held(id);
            suspending.add(id);
            cleanUp.add(() -> suspending.remove(id));
            if (keepMemory) {
                GuestPause.hold(machine, undo);
            }
            boolean committed;
            try (var pin =
                    keepMemory ? pins.pin(captures.capture(machine, true).id()) : capturer.finalDisk(row, undo)) {
                committed = updates.setStatusIf(
                        row,
                        Statuses.suspended(pin.id()),
                        now -> Optional.of(now).filter(stillWanted).map(due -> optionsOnceSuspended(due, expired)));
            }
            if (committed) {
                undo.dismiss();
                live.remove(id);
                machine.destroy();
            }
            return live.sandbox(id);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    private static Options optionsOnceSuspended(SandboxRow row, boolean expired) {
        boolean clearsTtl = expired || LifecyclePolicy.ofColumn(row.policy()).resumeTtlSeconds() != null;
        return clearsTtl ? Options.of(row).withExpiry(null) : Options.of(row);
    }

    /** With {@code fromDisk}, boots a suspended sandbox from its disk, giving up its processes. */
    public Sandbox resume(SandboxId id, boolean fromDisk) {
        return resume(id, fromDisk, Optional.empty());
    }

    /** {@code ttl} stands in for the policy's {@code resumeTtlSeconds}, if the policy has one. */
    private Sandbox resume(SandboxId id, boolean fromDisk, Optional<Duration> ttl) {
        try (var _ = live.turn(id)) {
            SandboxRow row = live.current(id);
            Sandbox sandbox = Sandbox.of(row);
            switch (sandbox.state()) {
                case RUNNING -> throw LiveSandboxes.wrongState(sandbox, "resume");
                case PAUSED -> unpause(row, fromDisk);
                case SUSPENDED, STOPPED, FAILED, LOST -> start(row, fromDisk);
            }
            // One that the host parked goes on as it was.
            return row.status().resumeAs() == null
                    ? setOptions(live.row(id), now -> optionsOnceResumed(now, ttl))
                    : live.sandbox(id);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** A time to live that was set during the resume stands. */
    private static Options optionsOnceResumed(SandboxRow row, Optional<Duration> ttl) {
        Integer seconds = LifecyclePolicy.ofColumn(row.policy()).resumeTtlSeconds();
        // In a fleet, the sandbox may have been taken and suspended by another host since.
        boolean inMemory = SandboxState.of(row.status().state()).isInMemory();
        return seconds != null && row.expiresAt() == null && inMemory
                ? Options.of(row).withExpiry(Timestamps.expiry(ttl.orElse(Duration.ofSeconds(seconds))))
                : Options.of(row);
    }

    /** Spares the write if the change does nothing to this row, which must have just been read. */
    private Sandbox setOptions(SandboxRow row, Function<SandboxRow, Options> change) {
        return Sandbox.of(
                change.apply(row).equals(Options.of(row))
                        ? row
                        : updates.setOptions(row.tenant(), row.id(), change)
                                .orElseThrow(() -> LiveSandboxes.notFound(SandboxId.of(row))));
    }

    /** What {@link #attend} found and did. */
    public record Attended(Sandbox sandbox, boolean resumed) {}

    /**
     * Makes sure that it runs, and lives at least this long unless it never expires.
     *
     * @param check sees the sandbox before anything is done to it, and refuses by throwing
     */
    public Attended attend(SandboxId id, Duration ttl, boolean fromDisk, Consumer<Sandbox> check) {
        SandboxUpdate extension = new SandboxUpdate().extendTtl(ttl);
        SandboxRow seen = live.row(id);
        check.accept(Sandbox.of(seen));
        // Now as well, or it could expire while this call waits for the lock or for the resume.
        setOptions(seen, extension::applyTo);
        try (var _ = live.turn(id)) {
            SandboxRow row = live.current(id);
            Sandbox before = Sandbox.of(row);
            check.accept(before);
            boolean asleep = before.state() != RUNNING;
            if (!asleep && row.tenure().equals(seen.tenure())) {
                return new Attended(before, false);
            }
            if (asleep) {
                resume(id, fromDisk, Optional.of(ttl));
            }
            return new Attended(setOptions(live.row(id), extension::applyTo), asleep);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** Resumes it if it sleeps and its policy says so. Needs the sandbox's turn. */
    Sandbox wakeIfAsked(SandboxId id) {
        SandboxRow row = live.current(id);
        Sandbox sandbox = Sandbox.of(row);
        if (sandbox.state() == SUSPENDED && row.status().resumeAs() != null) {
            throw SandboxTable.moved(id.value());
        }
        boolean asleep = sandbox.state() == PAUSED || sandbox.state() == SUSPENDED;
        return asleep && sandbox.policy().wakes() ? resume(id, false) : sandbox;
    }

    private void unpause(SandboxRow row, boolean fromDisk) {
        var id = SandboxId.of(row);
        if (fromDisk) {
            throw FirepitException.invalid("fromDisk", "a paused sandbox is in memory; suspend it first");
        }
        boolean pausedByHost = row.status().notice() != null;
        if (pausedByHost) {
            // The host would only have to pause it again.
            budget.requireReserve();
        }
        quotas.admitUnpause(id.tenant(), pausedByHost);
        Machine machine = live.held(id);
        try (var undo = new Undo()) {
            machine.resume();
            undo.add(machine::pause);
            GuestPause.catchUp(machine);
            table.setStatus(row, Statuses.running(machine, null));
            undo.dismiss();
        }
        live.activity(id).ifPresent(Activity::touch);
    }

    private void start(SandboxRow row, boolean fromDisk) {
        Sandbox sandbox = Sandbox.of(row);
        try (var claims = new Undo()) {
            // One that the host parked had its share of the quota already.
            if (row.status().resumeAs() == null) {
                claims.add(quotas.claimAgain(row.tenant(), row.id(), sandbox.size())::close);
            }
            if (sandbox.state() == SandboxState.LOST) {
                lostRestorer.revive(row, fromDisk);
            } else if (row.status().snapshot() != null) {
                restore(row, row.status().snapshot(), fromDisk);
            } else {
                reboot(row, requireNonNull(row.status().machine()));
            }
        }
    }

    private void restore(SandboxRow row, String snapshot, boolean fromDisk) {
        try (var pin = pins.pin(snapshot)) {
            install(row, starter.from(pin, SandboxId.of(row), true, fromDisk));
        }
    }

    private void reboot(SandboxRow row, String ended) {
        install(row, starter.fromDisk(machines.diskOf(ended), Sandbox.sizeOf(row.shape()), SandboxId.of(row)));
        machines.discard(ended);
    }

    private void install(SandboxRow row, Started started) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(started.machine(), Machine::destroy);
            table.setStatus(row, Statuses.running(machine, started.notice()));
            live.put(SandboxId.of(row), machine);
            undo.dismiss();
        }
    }
}
