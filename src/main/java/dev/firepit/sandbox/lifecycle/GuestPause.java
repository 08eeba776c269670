package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.vm.machine.DiskTrim;
import dev.firepit.vm.machine.Machine;
import java.time.Duration;

/** Syncs a guest before a pause, and sets its clock afterwards. If the guest doesn't answer, the pause goes ahead. */
final class GuestPause {
    private static final Duration SYNC_DEADLINE = Duration.ofSeconds(30);

    private GuestPause() {}

    /** Pauses a running machine, and adds its resume to {@code undo}. Returns whether the guest was synced. */
    static boolean pause(Machine machine, Undo undo) {
        if (machine.isPaused()) {
            return false;
        }
        boolean synced = sync(machine);
        undo.add(() -> {
            machine.resume();
            setClock(machine);
        });
        machine.pause();
        return synced;
    }

    /**
     * The memory holds unsynced writes anyway; the sync is for a diff, or a start from the disk alone. A trim follows
     * it, so that a snapshot doesn't hold deleted files.
     */
    static boolean sync(Machine machine) {
        boolean synced = tryWhileRunning(
                machine, "syncing a guest", () -> machine.guest().sync(SYNC_DEADLINE));
        if (synced) {
            tryWhileRunning(machine, "trimming a guest's disk", () -> DiskTrim.beforeCapture(machine));
        }
        return synced;
    }

    /** A guest's clock stops while it is paused. */
    static void setClock(Machine machine) {
        tryWhileRunning(machine, "setting a guest's clock", machine.guest()::setClock);
    }

    private static boolean tryWhileRunning(Machine machine, String what, Runnable step) {
        try {
            if (!machine.isPaused()) {
                step.run();
                return true;
            }
        } catch (FirepitException e) {
            PeriodicJob.logFailure(what, e);
        }
        return false;
    }
}
