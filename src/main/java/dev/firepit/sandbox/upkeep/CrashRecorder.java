package dev.firepit.sandbox.upkeep;

import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Marks a sandbox as failed when its VM exits, without waiting for a call to find that out. */
@Singleton
public final class CrashRecorder {
    private static final Duration RETRY_DELAY = Duration.ofMillis(500);

    private final LiveSandboxes live;
    private final UpkeepScheduler upkeep;
    private final Lease lease;
    private final Trigger trigger = new Trigger();

    CrashRecorder(LiveSandboxes live, MachineService machines, UpkeepScheduler upkeep, Lease lease) {
        this.live = live;
        this.upkeep = upkeep;
        this.lease = lease;
        machines.monitor().onExit(() -> trigger.fireWithin(Duration.ZERO));
        // A VM may exit before it is given to its sandbox.
        live.watch(id -> live.machine(id).filter(Machine::hasExited).ifPresent(_ -> trigger.fireWithin(Duration.ZERO)));
    }

    /** Is due when {@link #recordAll} must be called. */
    public Trigger trigger() {
        return trigger;
    }

    public void recordAll() {
        live.forEach((id, machine) -> {
            if (!machine.hasExited()) {
                return;
            }
            // Look again until the VM is no longer the sandbox's, since the commit may fail.
            trigger.fireWithin(RETRY_DELAY);
            if (lease.isHeld()) {
                upkeep.start("recording the failure of sandbox " + id, () -> {
                    try (var _ = live.lock(id)) {
                        live.recordCrash(id);
                    }
                });
            }
        });
    }
}
