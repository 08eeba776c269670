package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.checkpoint.CheckpointService.Pinned;
import dev.firepit.sandbox.lifecycle.VmStarter.Started;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Puts a sandbox back to a checkpoint. The old VM stands still, and ends only once the new one is committed. */
@Singleton
public final class RollbackService {
    /** The sandbox, and the checkpoint of the state that it left. */
    public record Result(Sandbox sandbox, Optional<Checkpoint> saved) {}

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final CheckpointService checkpoints;
    private final VmStarter starter;
    private final SnapshotPins pins;
    private final MachineService machines;
    private final MemoryBudget budget;
    private final QuotaService quotas;

    RollbackService(
            SandboxTable table,
            LiveSandboxes live,
            CheckpointService checkpoints,
            VmStarter starter,
            SnapshotPins pins,
            MachineService machines,
            MemoryBudget budget,
            QuotaService quotas) {
        this.table = table;
        this.live = live;
        this.checkpoints = checkpoints;
        this.starter = starter;
        this.pins = pins;
        this.machines = machines;
        this.budget = budget;
        this.quotas = quotas;
    }

    /** Works in any state, and leaves the sandbox running. {@code saveAs} has the labels of a checkpoint to take first. */
    public Result rollBack(SandboxId id, String checkpoint, Optional<Map<String, String>> saveAs, boolean fromDisk) {
        try (var _ = live.turn(id)) {
            SandboxRow row = live.current(id);
            try (Pinned target = checkpoints.pin(
                            id.tenant(), checkpoint, row.descent().lineage());
                    var leaving = new Undo()) {
                requireSameLineage(row, target);
                if (live.machine(id).isEmpty()) {
                    leaving.add(quotas.claimAgain(id.tenant(), id.value(), Sandbox.sizeOf(row.shape()))::close);
                }
                Optional.ofNullable(row.status().snapshot())
                        .ifPresent(snapshot -> leaving.add(pins.pin(snapshot), SnapshotPins.Pin::close));
                Optional<Machine> old = live.machine(id);
                Optional<Checkpoint> saved = replace(row, target, saveAs, fromDisk);
                old.ifPresent(Machine::end);
                Optional.ofNullable(row.status().machine()).ifPresent(machines::discard);
                return new Result(live.sandbox(id), saved);
            }
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    private Optional<Checkpoint> replace(
            SandboxRow row, Pinned target, Optional<Map<String, String>> saveAs, boolean fromDisk) {
        var id = SandboxId.of(row);
        Optional<Machine> old = live.machine(id);
        try (var undo = new Undo()) {
            old.ifPresent(machine -> GuestPause.hold(machine, undo));
            Optional<Checkpoint> saved = Optional.empty();
            if (saveAs.isPresent() && SandboxState.of(row.status().state()) != SandboxState.LOST) {
                Kind kind = old.isPresent() || row.status().snapshot() != null ? Kind.FULL : Kind.DISK;
                saved = Optional.of(checkpoints.take(id, kind, Origin.ROLLBACK, null, saveAs.get()));
                undo.add(saved.get().id(), taken -> withdraw(row, taken));
            }
            boolean own = target.row().sandbox().equals(row.id());
            Supplier<Started> start = () -> starter.from(target.pin(), id, own, fromDisk);
            Started started = old.isPresent() ? budget.replacing(old.get().size(), start) : start.get();
            Machine machine = undo.add(started.machine(), Machine::destroy);
            table.setStatusAndCheckpoint(
                    row,
                    Statuses.running(machine, started.notice()),
                    target.row().id());
            live.put(id, machine);
            undo.dismiss();
            return saved;
        }
    }

    /** The checkpoint stays if the sandbox has changed: another host may have revived it from there. */
    private void withdraw(SandboxRow row, String checkpoint) {
        if (live.row(SandboxId.of(row)).tenure().epoch() == row.tenure().epoch()) {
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
