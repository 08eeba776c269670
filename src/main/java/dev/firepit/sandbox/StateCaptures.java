package dev.firepit.sandbox;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.error.Undo;
import dev.firepit.machine.Captures;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.snapshot.SnapshotKeeper.Pin;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;

/** A snapshot of a sandbox as it is now, in whichever state, which stays as it was. Needs the sandbox's turn. */
@Singleton
final class StateCaptures {
    private final Residents residents;
    private final Captures captures;
    private final Machines machines;
    private final Snapshots snapshots;
    private final SnapshotKeeper keeper;

    StateCaptures(
            Residents residents, Captures captures, Machines machines, Snapshots snapshots, SnapshotKeeper keeper) {
        this.residents = residents;
        this.captures = captures;
        this.machines = machines;
        this.snapshots = snapshots;
        this.keeper = keeper;
    }

    /** A snapshot that is {@code kept} outlives the operation, and so is synced in the guest and on the host. */
    Pin full(SandboxId id, String operation, boolean kept) {
        SandboxRow row = residents.require(id, operation, RUNNING, PAUSED, SUSPENDED);
        if (row.status().snapshot() != null) {
            return keeper.pin(snapshots.open(row.status().snapshot()).id());
        }
        Machine machine = residents.held(id);
        if (kept) {
            Stillness.sync(machine);
        }
        try {
            return keeper.pin(captures.capture(machine, kept).id());
        } finally {
            Stillness.catchUp(machine);
        }
    }

    /**
     * The disk of a running or paused sandbox whose VM is about to end. Unlike the other captures, this leaves the VM
     * paused, so that it acknowledges no write that the snapshot lacks. {@code undo} puts it back as it was.
     */
    Pin finalDisk(SandboxRow row, Undo undo) {
        var id = SandboxId.of(row);
        Machine machine = residents.held(id);
        if (machine.isPaused()) {
            // The host's own pause has a notice, and no sync. A guest that may hold writes runs until it has flushed
            // them.
            if (row.status().notice() == null
                    && residents.activity(id).orElseThrow().wasSyncedAtPause()) {
                return disk(id, true);
            }
            undo.add(machine::pause);
            machine.resume();
        }
        undo.add(() -> Stillness.catchUp(machine));
        return keeper.pin(captures.captureFinalDisk(machine, undo).id());
    }

    /** A guest that isn't running was synced as it stopped, or has crashed; either way its disk is taken as it is. */
    Pin disk(SandboxId id, boolean kept) {
        SandboxRow row = residents.current(id);
        Size size = Sandbox.sizeOf(row.shape());
        Snapshot snapshot = switch (Sandbox.of(row).state()) {
            case RUNNING -> captures.captureDisk(residents.held(id), kept);
            case PAUSED, STOPPED, FAILED -> {
                Path disk = machines.diskOf(requireNonNull(row.status().machine()));
                yield captures.captureIdleDisk(disk, size, kept);
            }
            case LOST -> throw Residents.wrongState(Sandbox.of(row), "read the disk of");
            case SUSPENDED -> {
                Path disk = snapshots
                        .openDisk(requireNonNull(row.status().snapshot()))
                        .disk();
                yield captures.captureIdleDisk(disk, size, kept);
            }
        };
        return keeper.pin(snapshot.id());
    }
}
