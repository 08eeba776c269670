package dev.firepit.sandbox;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.machine.Captures;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.sandbox.Starts.Started;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.tenant.Quotas;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;

/** Pause, suspend and resume. The catalog's commit decides each: a failure before it leaves the sandbox as it was. */
@Singleton
public final class Transitions {
    private static final Duration RETRY = Duration.ofMinutes(1);

    private final SandboxTable table;
    private final StateCaptures states;
    private final Residents residents;
    private final Captures captures;
    private final Machines machines;
    private final Starts starts;
    private final SnapshotKeeper keeper;
    private final Quotas quotas;
    private final MemoryBudget budget;
    private final Revivals revivals;

    Transitions(
            SandboxTable table,
            Residents residents,
            Captures captures,
            Machines machines,
            Starts starts,
            StateCaptures states,
            SnapshotKeeper keeper,
            Quotas quotas,
            MemoryBudget budget,
            Revivals revivals) {
        this.revivals = revivals;
        this.table = table;
        this.residents = residents;
        this.captures = captures;
        this.machines = machines;
        this.starts = starts;
        this.states = states;
        this.keeper = keeper;
        this.quotas = quotas;
        this.budget = budget;
    }

    /** Keeps it in memory, using no CPU. Open streams wait. */
    public Sandbox pause(SandboxId id) {
        try (var _ = residents.turn(id);
                var undo = new Undo()) {
            SandboxRow row = residents.require(id, "pause", RUNNING);
            Machine machine = residents.held(id);
            residents.activity(id).ifPresent(Activity::notePause);
            Stillness.hold(machine, undo);
            table.setStatus(row, Statuses.paused(machine, null));
            undo.dismiss();
            return residents.sandbox(id);
        }
    }

    /** Pauses it if it runs, without the sync that would write yet more. Returns whether it did. */
    boolean restrain(SandboxId id, String notice) {
        try (var _ = residents.turn(id);
                var undo = new Undo()) {
            SandboxRow row = residents.current(id);
            if (Sandbox.of(row).state() != RUNNING) {
                return false;
            }
            Machine machine = residents.held(id);
            machine.pause();
            undo.add(machine::resume);
            table.setStatus(row, Statuses.paused(machine, notice));
            undo.dismiss();
            return true;
        }
    }

    /** Undoes {@link #restrain}, unless something else has been done to it since. */
    void release(SandboxId id) {
        try (var _ = residents.turn(id)) {
            SandboxRow row = residents.current(id);
            if (Sandbox.of(row).state() == PAUSED && row.status().notice() != null) {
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
        try (var _ = residents.turn(id);
                var undo = new Undo()) {
            SandboxRow row = residents.require(id, "suspend", RUNNING, PAUSED);
            Machine machine = residents.held(id);
            if (Policy.ofColumn(row.policy()).resumeTtlSeconds() != null) {
                // First, since an expiry waits for no operation.
                table.setExpiry(row, null);
                undo.add(() -> table.setExpiry(row, row.expiresAt()));
            }
            if (keepMemory) {
                Stillness.hold(machine, undo);
            }
            try (var pin =
                    keepMemory ? keeper.pin(captures.capture(machine, true).id()) : states.finalDisk(row, undo)) {
                table.setStatus(row, Statuses.suspended(pin.id()));
            }
            undo.dismiss();
            residents.remove(id);
            machine.destroy();
            return residents.sandbox(id);
        }
    }

    /** Carries out an expiry that doesn't delete, unless the time to live has been renewed. */
    void expire(SandboxId id) {
        try (var _ = residents.turn(id)) {
            SandboxRow row = residents.current(id);
            Sandbox sandbox = Sandbox.of(row);
            if (sandbox.expiresAt() == null || sandbox.expiresAt().isAfter(Instant.now())) {
                return;
            }
            if (sandbox.state().isInMemory()) {
                // If this fails, say on a full disk, the next try comes later.
                table.setExpiry(row, Times.expiry(RETRY));
                suspend(id, !Policy.SUSPEND_DISK.equals(sandbox.policy().onExpiry()));
            }
            table.setExpiry(residents.current(id), null);
        }
    }

    /** With {@code fromDisk}, boots a suspended sandbox from its disk, giving up its processes. */
    public Sandbox resume(SandboxId id, boolean fromDisk) {
        try (var _ = residents.turn(id)) {
            SandboxRow row = residents.current(id);
            Sandbox sandbox = Sandbox.of(row);
            switch (sandbox.state()) {
                case RUNNING -> throw Residents.wrongState(sandbox, "resume");
                case PAUSED -> unpause(row, fromDisk);
                case SUSPENDED, STOPPED, FAILED, LOST -> start(row, fromDisk);
            }
            Integer ttl = sandbox.policy().resumeTtlSeconds();
            // One that the host parked goes on as it was.
            if (ttl != null && sandbox.expiresAt() == null && row.status().resumeAs() == null) {
                table.setExpiry(residents.current(id), Times.expiry(Duration.ofSeconds(ttl)));
            }
            return residents.sandbox(id);
        }
    }

    /** What {@link #attend} found and did. */
    public record Attended(Sandbox sandbox, boolean resumed) {}

    /** Makes sure that it runs, and lives at least this long unless it never expires. */
    public Attended attend(SandboxId id, Duration ttl, boolean fromDisk) {
        Limits.checkTtl(ttl);
        try (var _ = residents.turn(id)) {
            Sandbox before = Sandbox.of(residents.current(id));
            boolean asleep = before.state() != RUNNING;
            Instant expiry = (asleep ? resume(id, fromDisk) : before).expiresAt();
            Instant wanted = requireNonNull(Times.expiry(ttl));
            if (expiry != null && (before.expiresAt() == null || wanted.isAfter(expiry))) {
                table.setExpiry(residents.current(id), wanted);
            }
            return new Attended(residents.sandbox(id), asleep);
        }
    }

    /** Resumes it if it sleeps and its policy says so. Needs the sandbox's turn. */
    Sandbox wakeIfAsked(SandboxId id) {
        SandboxRow row = residents.current(id);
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
        if (row.status().notice() != null) {
            // The host paused it, and would only have to again.
            quotas.requireRoom(id.tenant());
            budget.requireReserve();
        }
        Machine machine = residents.held(id);
        try (var undo = new Undo()) {
            machine.resume();
            undo.add(machine::pause);
            Stillness.catchUp(machine);
            table.setStatus(row, Statuses.running(machine, null));
            undo.dismiss();
        }
        residents.activity(id).ifPresent(Activity::touch);
    }

    private void start(SandboxRow row, boolean fromDisk) {
        Sandbox sandbox = Sandbox.of(row);
        try (var claims = new Undo()) {
            // One that the host parked had its share of the quota already.
            if (row.status().resumeAs() == null) {
                claims.add(quotas.claimAgain(row.tenant(), row.id(), sandbox.size())::close);
            }
            if (sandbox.state() == SandboxState.LOST) {
                revivals.revive(row, fromDisk);
            } else if (row.status().snapshot() != null) {
                restore(row, row.status().snapshot(), fromDisk);
            } else {
                reboot(row, requireNonNull(row.status().machine()));
            }
        }
    }

    private void restore(SandboxRow row, String snapshot, boolean fromDisk) {
        try (var pin = keeper.pin(snapshot)) {
            install(row, starts.from(pin, SandboxId.of(row), true, fromDisk));
        }
    }

    private void reboot(SandboxRow row, String ended) {
        install(row, starts.fromDisk(machines.diskOf(ended), Sandbox.sizeOf(row.shape()), SandboxId.of(row)));
        machines.discard(ended);
    }

    private void install(SandboxRow row, Started started) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(started.machine(), Machine::destroy);
            table.setStatus(row, Statuses.running(machine, started.notice()));
            residents.put(SandboxId.of(row), machine);
            undo.dismiss();
        }
    }
}
