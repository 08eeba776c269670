package dev.firepit.sandbox.lifecycle;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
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

/** A snapshot of a sandbox as it is now, in whichever state, which stays as it was. Needs the sandbox's turn. */
@Singleton
public final class SandboxCapturer {
    private final LiveSandboxes live;
    private final MachineCapturer captures;
    private final MachineService machines;
    private final SnapshotStore snapshots;
    private final SnapshotPins pins;

    SandboxCapturer(
            LiveSandboxes live,
            MachineCapturer captures,
            MachineService machines,
            SnapshotStore snapshots,
            SnapshotPins pins) {
        this.live = live;
        this.captures = captures;
        this.machines = machines;
        this.snapshots = snapshots;
        this.pins = pins;
    }

    /** A snapshot that is {@code kept} outlives the operation, and so is synced in the guest and on the host. */
    public Pin full(SandboxId id, String operation, boolean kept) {
        SandboxRow row = live.require(id, operation, RUNNING, PAUSED, SUSPENDED);
        if (row.status().snapshot() != null) {
            return pins.pin(snapshots.open(row.status().snapshot()).id());
        }
        Machine machine = live.held(id);
        if (kept) {
            GuestPause.sync(machine);
        }
        try {
            return pins.pin(captures.capture(machine, kept).id());
        } finally {
            GuestPause.catchUp(machine);
        }
    }

    /**
     * The disk of a running or paused sandbox whose VM is about to end. Unlike the other captures, this leaves the VM
     * paused, so that it acknowledges no write that the snapshot lacks. {@code undo} puts it back as it was.
     */
    Pin finalDisk(SandboxRow row, Undo undo) {
        var id = SandboxId.of(row);
        Machine machine = live.held(id);
        if (machine.isPaused()) {
            // The host's own pause has a notice, and no sync. A guest that may hold writes runs until it has flushed
            // them.
            if (row.status().notice() == null && live.activity(id).orElseThrow().wasSyncedAtPause()) {
                return disk(id, true);
            }
            undo.add(machine::pause);
            machine.resume();
        }
        undo.add(() -> GuestPause.catchUp(machine));
        return pins.pin(captures.captureFinalDisk(machine, undo).id());
    }

    /** A guest that isn't running was synced as it stopped, or has crashed; either way its disk is taken as it is. */
    public Pin disk(SandboxId id, boolean kept) {
        SandboxRow row = live.current(id);
        VmSize size = Sandbox.sizeOf(row.shape());
        Snapshot snapshot = switch (Sandbox.of(row).state()) {
            case RUNNING -> captures.captureDisk(live.held(id), kept);
            case PAUSED, STOPPED, FAILED -> {
                Path disk = machines.diskOf(requireNonNull(row.status().machine()));
                yield captures.captureIdleDisk(disk, size, kept);
            }
            case LOST -> throw LiveSandboxes.wrongState(Sandbox.of(row), "read the disk of");
            case SUSPENDED -> {
                Path disk = snapshots
                        .openDisk(requireNonNull(row.status().snapshot()))
                        .disk();
                yield captures.captureIdleDisk(disk, size, kept);
            }
        };
        return pins.pin(snapshot.id());
    }
}
