package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Starts a lost sandbox from the last of its states that the fleet's bucket holds. */
@Singleton
final class LostSandboxRestorer {
    private final SandboxTable table;
    private final CheckpointTable checkpoints;
    private final StoredSnapshotTable stored;
    private final LiveSandboxes live;
    private final VmStarter starter;
    private final SnapshotPins pins;

    LostSandboxRestorer(
            SandboxTable table,
            CheckpointTable checkpoints,
            StoredSnapshotTable stored,
            LiveSandboxes live,
            VmStarter starter,
            SnapshotPins pins) {
        this.table = table;
        this.checkpoints = checkpoints;
        this.stored = stored;
        this.live = live;
        this.starter = starter;
        this.pins = pins;
    }

    /** Needs the sandbox's turn. */
    void revive(SandboxRow row, boolean fromDisk) {
        Optional<String> suspension = Optional.ofNullable(row.tenure().resumedFrom());
        // Ids sort by age.
        Optional<CheckpointRow> checkpoint =
                lastStored(row).filter(last -> last.snapshot().compareTo(suspension.orElse("")) >= 0);
        String snapshot = checkpoint
                .map(CheckpointRow::snapshot)
                .or(() -> suspension)
                .orElseThrow(() -> new FirepitException(
                        WRONG_STATE,
                        "sandbox %s was lost with its host, and the bucket has no checkpoint of it; bring that host back, or delete the sandbox"
                                .formatted(row.id())));
        var id = SandboxId.of(row);
        try (var pin = pins.pin(snapshot);
                var undo = new Undo()) {
            VmStarter.Started started = starter.from(
                    pin,
                    id,
                    checkpoint.map(last -> last.sandbox().equals(row.id())).orElse(true),
                    fromDisk);
            Machine machine = undo.add(started.machine(), Machine::destroy);
            String notice = "its host was lost, so it is back at "
                    + checkpoint.map(last -> "checkpoint " + last.id()).orElse("where it was last suspended")
                    + (started.notice() == null ? "" : "; it " + started.notice());
            var status = Statuses.running(machine, notice);
            checkpoint.ifPresentOrElse(
                    last -> table.setStatusAndCheckpoint(row, status, last.id()), () -> table.setStatus(row, status));
            live.put(id, machine);
            undo.dismiss();
        }
    }

    private Optional<CheckpointRow> lastStored(SandboxRow row) {
        Optional<CheckpointRow> next = find(row.tenant(), row.descent().checkpoint());
        while (next.isPresent()
                && stored.storedAmong(List.of(next.get().snapshot())).isEmpty()) {
            next = find(row.tenant(), next.get().parent());
        }
        return next;
    }

    private Optional<CheckpointRow> find(TenantId tenant, @Nullable String id) {
        return Optional.ofNullable(id).flatMap(named -> checkpoints.find(tenant, named));
    }
}
