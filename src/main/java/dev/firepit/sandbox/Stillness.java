package dev.firepit.sandbox;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.host.Chore;
import dev.firepit.machine.Machine;
import java.time.Duration;

/** What a guest needs before and after it stands still. A guest that doesn't answer holds up neither. */
final class Stillness {
    private static final Duration SYNC_DEADLINE = Duration.ofSeconds(30);

    private Stillness() {}

    /** Pauses a machine that is running, and registers how to let it go on. */
    static void hold(Machine machine, Undo undo) {
        if (machine.isPaused()) {
            return;
        }
        sync(machine);
        undo.add(() -> {
            machine.resume();
            catchUp(machine);
        });
        machine.pause();
    }

    /** The memory holds unsynced writes anyway; this is for a diff, or a start from the disk alone. */
    static void sync(Machine machine) {
        tryWhileRunning(machine, "syncing a guest", () -> machine.guest().sync(SYNC_DEADLINE));
    }

    /** A guest's clock stands still with it. */
    static void catchUp(Machine machine) {
        tryWhileRunning(machine, "setting a guest's clock", machine.guest()::setClock);
    }

    private static void tryWhileRunning(Machine machine, String what, Runnable step) {
        try {
            if (!machine.isPaused()) {
                step.run();
            }
        } catch (FirepitException e) {
            Chore.report(what, e);
        }
    }
}
