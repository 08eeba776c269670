package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Deleted;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Deletes sandboxes. The catalog's commit comes first and doesn't wait for the sandbox's lock, so a delete that fails
 * harms nothing, and an operation that a delete cuts short finds the sandbox gone. If the server dies after the commit,
 * the next one ends the VM, which no row names any more.
 */
@Singleton
public final class SandboxDeleter {
    private final SandboxUpdates updates;
    private final LiveSandboxes live;
    private final MachineService machines;
    private final SnapshotPins pins;
    private final MountService mounts;

    SandboxDeleter(
            SandboxUpdates updates,
            LiveSandboxes live,
            MachineService machines,
            SnapshotPins pins,
            MountService mounts) {
        this.mounts = mounts;
        this.updates = updates;
        this.live = live;
        this.machines = machines;
        this.pins = pins;
    }

    /** See {@link SandboxUpdates#deleteIf}. It returns once the VM and the disk are gone. */
    public Optional<Deleted> deleteIf(SandboxId id, Predicate<SandboxRow> test, Set<Retention> checkpoints) {
        RequestContext.setSandbox(id.value());
        List<MountRow> volumes = mounts.of(id);
        Optional<Deleted> deleted =
                updates.deleteIf(id.tenant(), id.value(), row -> test.test(live.requireHere(row)), checkpoints);
        deleted.ifPresent(gone -> {
            release(id, gone);
            mounts.forget(id, volumes);
        });
        return deleted;
    }

    private void release(SandboxId id, Deleted deleted) {
        SandboxStatus status = deleted.row().status();
        var snapshots = new HashSet<>(deleted.checkpointSnapshots());
        Optional.ofNullable(status.snapshot()).ifPresent(snapshots::add);
        pins.releasing(snapshots, () -> {
            live.collectOutcomes(id);
            // This comes before the wait for the lock, because it fails any operation that is stuck on the VM.
            live.machine(id).ifPresent(Machine::end);
            try (var _ = live.lock(id)) {
                live.remove(id).ifPresent(Machine::end);
                Optional.ofNullable(status.machine()).ifPresent(machines::discard);
            }
        });
    }
}
