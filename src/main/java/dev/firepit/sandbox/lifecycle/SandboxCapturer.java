package dev.firepit.sandbox.lifecycle;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;

/** Takes a snapshot of a sandbox without changing its state. The caller must hold the sandbox's lock. */
@Singleton
public final class SandboxCapturer {
    private final LiveSandboxes live;
    private final MachineCapturer capturer;
    private final MachineService machines;
    private final SnapshotStore snapshots;
    private final SnapshotPins pins;

    SandboxCapturer(
            LiveSandboxes live,
            MachineCapturer capturer,
            MachineService machines,
            SnapshotStore snapshots,
            SnapshotPins pins) {
        this.live = live;
        this.capturer = capturer;
        this.machines = machines;
        this.snapshots = snapshots;
        this.pins = pins;
    }

    /** Captures memory and disk. A {@code durable} snapshot is synced in the guest and on the host. */
    public Pin full(SandboxId id, String operation, boolean durable) {
        SandboxRow row = live.current(id);
        if (SandboxState.of(row.status()) == SUSPENDED) {
            return pins.pin(
                    snapshots.open(requireNonNull(row.status().snapshot())).id());
        }
        if (!row.status().isInMemory()) {
            throw LiveSandboxes.wrongState(Sandbox.of(row), operation);
        }
        Machine machine = live.requireMachine(id);
        // Each VM that is restored from it would otherwise send its unsent writes to a volume again.
        if (durable || machine.guest().hasHadVolumes()) {
            GuestPause.sync(machine);
        }
        try {
            return pins.pin(capturer.capture(machine, durable).id());
        } finally {
            GuestPause.setClock(machine);
        }
    }

    /** Captures the disk alone. If the guest isn't running, its disk is taken as it is. */
    public Pin disk(SandboxId id, boolean durable) {
        SandboxRow row = live.current(id);
        VmSize size = Sandbox.sizeOf(row.spec());
        Snapshot snapshot = switch (Sandbox.of(row).state()) {
            case RUNNING -> capturer.captureDisk(live.requireMachine(id), durable);
            case PAUSED, STOPPED, FAILED -> {
                Path disk = machines.diskOf(requireNonNull(row.status().machine()));
                yield capturer.captureIdleDisk(disk, size, durable);
            }
            case LOST -> throw LiveSandboxes.wrongState(Sandbox.of(row), "read the disk of");
            case SUSPENDED -> {
                Path disk = snapshots
                        .openDisk(requireNonNull(row.status().snapshot()))
                        .disk();
                yield capturer.captureIdleDisk(disk, size, durable);
            }
        };
        return pins.pin(snapshot.id());
    }
}
