package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.CheckpointPins.Pinned;
import dev.firepit.sandbox.lifecycle.VmStarter.Started;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Puts a sandbox back to a checkpoint. The old VM is paused, and ends only once the new one is committed. */
@Singleton
public final class RollbackService {
    /** The sandbox, and the checkpoint of the state that it left. */
    public record Result(Sandbox sandbox, Optional<Checkpoint> saved) {}

    private final CheckpointTable checkpointTable;
    private final LiveSandboxes live;
    private final CheckpointPins checkpoints;
    private final CheckpointCreator checkpointCreator;
    private final VmStarter starter;
    private final StartAfterBoot startAfterBoot;
    private final SnapshotPins pins;
    private final MachineService machines;
    private final MemoryBudget budget;
    private final QuotaService quotas;

    RollbackService(
            CheckpointTable checkpointTable,
            LiveSandboxes live,
            CheckpointPins checkpoints,
            CheckpointCreator checkpointCreator,
            VmStarter starter,
            StartAfterBoot startAfterBoot,
            SnapshotPins pins,
            MachineService machines,
            MemoryBudget budget,
            QuotaService quotas) {
        this.checkpointTable = checkpointTable;
        this.live = live;
        this.checkpoints = checkpoints;
        this.checkpointCreator = checkpointCreator;
        this.starter = starter;
        this.startAfterBoot = startAfterBoot;
        this.pins = pins;
        this.machines = machines;
        this.budget = budget;
        this.quotas = quotas;
    }

    /**
     * Works in any state, and leaves the sandbox running, at the checkpoint's size.
     *
     * @param saveAs if present, a checkpoint with these labels is taken first
     */
    public Result rollBack(SandboxId id, String checkpoint, Optional<Map<String, String>> saveAs, boolean fromDisk) {
        Result result = rollBackLocked(id, checkpoint, saveAs, fromDisk);
        return new Result(startAfterBoot.awaitReady(result.sandbox()), result.saved());
    }

    private Result rollBackLocked(
            SandboxId id, String checkpoint, Optional<Map<String, String>> saveAs, boolean fromDisk) {
        try (var _ = live.lock(id)) {
            SandboxRow row = live.current(id);
            try (Pinned target = checkpoints.pin(
                            id.tenant(), checkpoint, row.ancestry().lineage());
                    var claims = new Undo()) {
                requireSameLineage(row, target);
                VmSize size = Sandbox.sizeOf(target.row().spec());
                if (live.machine(id).isEmpty()) {
                    claims.add(quotas.claimForResume(id.tenant(), id.value(), size)::close);
                } else if (!size.differsOnlyInDisk(Sandbox.sizeOf(row.spec()))) {
                    claims.add(quotas.claimForResize(id.tenant(), id.value(), Sandbox.sizeOf(row.spec()), size)::close);
                }
                Optional.ofNullable(row.status().snapshot())
                        .ifPresent(snapshot -> claims.add(pins.pin(snapshot), SnapshotPins.Pin::close));
                live.collectOutcomes(id);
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
            old.ifPresent(machine -> GuestPause.pause(machine, undo));
            Optional<Checkpoint> saved = Optional.empty();
            if (saveAs.isPresent() && !(row.status() instanceof Lost)) {
                Kind kind = old.isPresent() || row.status().snapshot() != null ? Kind.FULL : Kind.DISK;
                saved = Optional.of(checkpointCreator.create(id, kind, Origin.ROLLBACK, null, saveAs.get()));
                undo.add(saved.get().id(), taken -> deleteSaved(row, taken));
            }
            boolean own = target.row().sandbox().equals(row.id());
            Supplier<Started> start = () -> starter.from(target.pin(), VmStarter.Owner.of(row), own, fromDisk);
            Started started = old.isPresent() ? budget.replacing(old.get().size(), start) : start.get();
            live.install(
                    StatusChange.rollBack(row, started.status(), target.row().id()), started.machine());
            undo.dismiss();
            return saved;
        }
    }

    /** Deletes the checkpoint of a failed rollback, unless another host may have restarted the sandbox from it. */
    private void deleteSaved(SandboxRow row, String checkpoint) {
        if (live.row(SandboxId.of(row)).ownership().epoch() == row.ownership().epoch()) {
            try (var _ = checkpoints.pin(row.tenant(), checkpoint)) {
                checkpointTable.delete(row.tenant(), checkpoint);
            }
        }
    }

    private static void requireSameLineage(SandboxRow row, Pinned target) {
        if (!target.row().lineage().equals(row.ancestry().lineage())) {
            throw FirepitException.inField(
                    INVALID_REQUEST,
                    "checkpoint",
                    "%s is not of this sandbox's lineage; create a new sandbox from it instead"
                            .formatted(target.row().id()));
        }
    }
}
