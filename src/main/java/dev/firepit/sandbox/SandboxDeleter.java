package dev.firepit.sandbox;

import dev.firepit.catalog.CheckpointRow.Retention;
import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxUpdates;
import dev.firepit.catalog.SandboxUpdates.Deleted;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.telemetry.Call;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Deletes sandboxes. The catalog's commit comes first and doesn't wait for the sandbox's lock, so a delete that fails
 * harms nothing, and an operation that a delete cuts short finds the sandbox gone. If the server dies after the commit,
 * the next one ends the VM, which no row names any more.
 */
@Singleton
final class SandboxDeleter {
    private final SandboxUpdates updates;
    private final Residents residents;
    private final Machines machines;
    private final SnapshotKeeper keeper;

    SandboxDeleter(SandboxUpdates updates, Residents residents, Machines machines, SnapshotKeeper keeper) {
        this.updates = updates;
        this.residents = residents;
        this.machines = machines;
        this.keeper = keeper;
    }

    /** See {@link SandboxUpdates#deleteIf}. It returns once the VM and the disk are gone. */
    Optional<Deleted> deleteIf(SandboxId id, Predicate<SandboxRow> test, Set<Retention> checkpoints) {
        Call.concerns(id.value());
        Optional<Deleted> deleted =
                updates.deleteIf(id.tenant(), id.value(), row -> test.test(residents.requireHere(row)), checkpoints);
        deleted.ifPresent(gone -> release(id, gone));
        return deleted;
    }

    private void release(SandboxId id, Deleted deleted) {
        SandboxRow.Status status = deleted.row().status();
        var snapshots = new HashSet<>(deleted.checkpointSnapshots());
        Optional.ofNullable(status.snapshot()).ifPresent(snapshots::add);
        keeper.releasing(snapshots, () -> {
            // This comes before the wait for the lock, because it fails any operation that is stuck on the VM.
            residents.machine(id).ifPresent(Machine::end);
            try (var _ = residents.turn(id)) {
                residents.remove(id).ifPresent(Machine::end);
                Optional.ofNullable(status.machine()).ifPresent(machines::discard);
            }
        });
    }
}
