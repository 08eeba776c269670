package dev.firepit.http.e2b;

import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxService;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Tells a stream that broke because its sandbox stopped from one that broke for another reason. */
public final class SandboxStopDetector {
    /** A sandbox that is being stopped loses its connections first, and its VM within this time. */
    private static final Duration MAX_DELAY = Duration.ofSeconds(2);

    private SandboxStopDetector() {}

    /** Returns true once the sandbox no longer runs, and false if it goes on running. */
    public static boolean await(SandboxService sandboxes, SandboxId id) {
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
