package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Starts a lost sandbox from the last of its states that the fleet's bucket holds. */
@Singleton
final class LostSandboxRestorer {
    private final CheckpointTable checkpoints;
    private final StoredSnapshotTable stored;
    private final LiveSandboxes live;
    private final VmStarter starter;
    private final SnapshotPins pins;

    LostSandboxRestorer(
            CheckpointTable checkpoints,
            StoredSnapshotTable stored,
            LiveSandboxes live,
            VmStarter starter,
            SnapshotPins pins) {
        this.checkpoints = checkpoints;
        this.stored = stored;
        this.live = live;
        this.starter = starter;
        this.pins = pins;
    }

    /** The caller must hold the sandbox's lock. */
    void restore(SandboxRow row, boolean fromDisk) {
        Optional<String> suspension = Optional.ofNullable(row.ownership().resumedFrom());
        // Ids sort by age, so this takes the checkpoint only if it is no older than the last suspend.
        Optional<CheckpointRow> checkpoint =
                lastStored(row).filter(last -> last.snapshot().compareTo(suspension.orElse("")) >= 0);
        String snapshot = checkpoint
                .map(CheckpointRow::snapshot)
                .or(() -> suspension)
                .orElseThrow(() -> new FirepitException(
                        WRONG_STATE,
                        "sandbox %s was lost with its host, and the bucket has no checkpoint of it; bring that host back, or delete the sandbox"
                                .formatted(row.id())));

        try (var pin = pins.pin(snapshot)) {
            VmStarter.Started started = starter.from(
                    pin,
                    VmStarter.Owner.of(row),
                    checkpoint.map(last -> last.sandbox().equals(row.id())).orElse(true),
                    fromDisk);
            String notice = "its host was lost, so it is back at "
                    + checkpoint.map(last -> "checkpoint " + last.id()).orElse("where it was last suspended")
                    + (started.notice() == null ? "" : "; it " + started.notice());
            var status = new Running(started.machine().id(), notice);
            live.install(
                    checkpoint
                            .map(last -> StatusChange.rollBack(row, status, last.id()))
                            .orElseGet(() -> StatusChange.of(row, Transition.START, status)),
                    started.machine());
        }
    }

    private Optional<CheckpointRow> lastStored(SandboxRow row) {
        Optional<CheckpointRow> next = find(row.tenant(), row.ancestry().checkpoint());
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
