package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.error.Undo;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.util.function.Function;

/**
 * The steps of every suspend, whether a request, a policy, a shutdown or a move asks for it: stop the guest, capture
 * it, commit, and end the VM. If anything fails before the commit, the VM is left as it was.
 *
 * <p>It must not depend on anything that needs the master key, because {@link ShutdownSuspender} runs without it.
 */
@Singleton
final class Suspender {
    /** What the snapshot holds. */
    enum Contents {
        MEMORY_AND_DISK,
        /** The disk alone. A paused guest runs again until it has flushed its writes. */
        DISK,
        /** The disk alone, of a paused guest that is known to have flushed its writes. */
        FLUSHED_DISK
    }

    private final SandboxStatusWriter statuses;
    private final MachineCapturer capturer;
    private final MachineService machines;
    private final SnapshotPins pins;

    Suspender(SandboxStatusWriter statuses, MachineCapturer capturer, MachineService machines, SnapshotPins pins) {
        this.statuses = statuses;
        this.capturer = capturer;
        this.machines = machines;
        this.pins = pins;
    }

    /**
     * Suspends a running or paused VM, unless the change's condition fails at the commit.
     *
     * @param change gives the change to commit for the new snapshot's id
     * @param afterCommit runs after the commit, before the VM ends
     */
    void suspend(Machine machine, Contents contents, Function<String, StatusChange> change, Runnable afterCommit) {
        try (var undo = new Undo()) {
            try (var pin = pins.pin(capture(machine, contents, undo).id())) {
                if (!statuses.commit(change.apply(pin.id()))) {
                    return;
                }
                undo.dismiss();
            }
        }
        afterCommit.run();
        machine.destroy();
    }

    /** Suspends a VM until the next server, or another host, resumes it. */
    void park(SandboxRow row, Machine machine, Runnable afterCommit) {
        // A pause by the host doesn't carry over, since the user wanted that sandbox to run.
        boolean wasPaused = row.status() instanceof Paused;
        suspend(
                machine,
                Contents.MEMORY_AND_DISK,
                snapshot -> StatusChange.of(row, Transition.PARK, new Parked(snapshot, wasPaused)),
                afterCommit);
    }

    /** Leaves the VM paused, so that it acknowledges no write that the snapshot lacks. {@code undo} reverses that. */
    Snapshot capture(Machine machine, Contents contents, Undo undo) {
        return switch (contents) {
            case MEMORY_AND_DISK -> {
                GuestPause.pause(machine, undo);
                yield capturer.capture(machine, true);
            }
            case DISK -> {
                if (machine.isPaused()) {
                    undo.add(machine::pause);
                    machine.resume();
                }
                undo.add(() -> GuestPause.setClock(machine));
                if (machine.guest().hasHadVolumes()) {
                    var _ = GuestPause.sync(machine);
                }
                yield capturer.captureFinalDisk(machine, undo);
            }
            case FLUSHED_DISK -> capturer.captureIdleDisk(machines.diskOf(machine.id()), machine.size(), true);
        };
    }
}
