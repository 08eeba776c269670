package dev.firepit.e2b;

import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Sandboxes;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Tells a stream that broke because its sandbox stopped from one that broke for another reason. */
final class SandboxStops {
    /** A sandbox that is being stopped loses its connections first, and its VM within this time. */
    private static final Duration MAX_DELAY = Duration.ofSeconds(2);

    private SandboxStops() {}

    /** Returns true once the sandbox no longer runs, and false if it goes on running. */
    static boolean await(Sandboxes sandboxes, SandboxId id) {
        long deadline = System.nanoTime() + MAX_DELAY.toNanos();
        while (sandboxes.isRunning(id)) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            LockSupport.parkNanos(MAX_DELAY.toNanos() / 100);
        }
        return true;
    }
}
