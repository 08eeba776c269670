package dev.firepit.sandbox;

import static dev.firepit.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.Checkpoints.Pinned;
import dev.firepit.sandbox.Starts.Started;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.tenant.Quotas;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Puts a sandbox back to a checkpoint. The old VM stands still, and ends only once the new one is committed. */
@Singleton
public final class Rollbacks {
    /** The sandbox, and the checkpoint of the state that it left. */
    public record Result(Sandbox sandbox, Optional<Checkpoint> saved) {}

    private final SandboxTable table;
    private final Residents residents;
    private final Checkpoints checkpoints;
    private final Starts starts;
    private final SnapshotKeeper keeper;
    private final Machines machines;
    private final MemoryBudget budget;
    private final Quotas quotas;

    Rollbacks(
            SandboxTable table,
            Residents residents,
            Checkpoints checkpoints,
            Starts starts,
            SnapshotKeeper keeper,
            Machines machines,
            MemoryBudget budget,
            Quotas quotas) {
        this.table = table;
        this.residents = residents;
        this.checkpoints = checkpoints;
        this.starts = starts;
        this.keeper = keeper;
        this.machines = machines;
        this.budget = budget;
        this.quotas = quotas;
    }

    /** Works in any state, and leaves the sandbox running. {@code saveAs} has the labels of a checkpoint to take first. */
    public Result rollBack(SandboxId id, String checkpoint, Optional<Map<String, String>> saveAs, boolean fromDisk) {
        try (var _ = residents.turn(id)) {
            SandboxRow row = residents.current(id);
            try (Pinned target = checkpoints.pin(
                            id.tenant(), checkpoint, row.descent().lineage());
                    var leaving = new Undo()) {
                requireSameLineage(row, target);
                if (residents.machine(id).isEmpty()) {
                    leaving.add(quotas.claimAgain(id.tenant(), id.value(), Sandbox.sizeOf(row.shape()))::close);
                }
                Optional.ofNullable(row.status().snapshot())
                        .ifPresent(snapshot -> leaving.add(keeper.pin(snapshot), SnapshotKeeper.Pin::close));
                Optional<Machine> old = residents.machine(id);
                Optional<Checkpoint> saved = replace(row, target, saveAs, fromDisk);
                old.ifPresent(Machine::end);
                Optional.ofNullable(row.status().machine()).ifPresent(machines::discard);
                return new Result(residents.sandbox(id), saved);
            }
        } catch (RuntimeException e) {
            throw residents.explain(id, e);
        }
    }

    private Optional<Checkpoint> replace(
            SandboxRow row, Pinned target, Optional<Map<String, String>> saveAs, boolean fromDisk) {
        var id = SandboxId.of(row);
        Optional<Machine> old = residents.machine(id);
        try (var undo = new Undo()) {
            old.ifPresent(machine -> Stillness.hold(machine, undo));
            Optional<Checkpoint> saved = Optional.empty();
            if (saveAs.isPresent() && SandboxState.of(row.status().state()) != SandboxState.LOST) {
                Kind kind = old.isPresent() || row.status().snapshot() != null ? Kind.FULL : Kind.DISK;
                saved = Optional.of(checkpoints.take(id, kind, Origin.ROLLBACK, null, saveAs.get()));
                undo.add(saved.get().id(), taken -> withdraw(row, taken));
            }
            boolean own = target.row().sandbox().equals(row.id());
            Supplier<Started> start = () -> starts.from(target.pin(), id, own, fromDisk);
            Started started = old.isPresent() ? budget.replacing(old.get().size(), start) : start.get();
            Machine machine = undo.add(started.machine(), Machine::destroy);
            table.setStatusAndCheckpoint(
                    row,
                    Statuses.running(machine, started.notice()),
                    target.row().id());
            residents.put(id, machine);
            undo.dismiss();
            return saved;
        }
    }

    /** The checkpoint stays if the sandbox has changed: another host may have revived it from there. */
    private void withdraw(SandboxRow row, String checkpoint) {
        if (residents.row(SandboxId.of(row)).tenure().epoch() == row.tenure().epoch()) {
            checkpoints.delete(row.tenant(), checkpoint);
        }
    }

    private static void requireSameLineage(SandboxRow row, Pinned target) {
        if (!target.row().lineage().equals(row.descent().lineage())) {
            throw FirepitException.inField(
                    INVALID_REQUEST,
                    "checkpoint",
                    "%s is not of this sandbox's lineage; create a new sandbox from it instead"
                            .formatted(target.row().id()));
        }
    }
}
