package dev.firepit.sandbox.upkeep;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.lifecycle.Activity;
import dev.firepit.sandbox.lifecycle.CheckpointCreator;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Applies lifecycle policies: pauses and suspends idle sandboxes, and takes rolling checkpoints. */
@Singleton
final class PolicyEnforcer {
    private final LiveSandboxes live;
    private final LifecycleService lifecycle;
    private final CheckpointService checkpoints;
    private final CheckpointCreator checkpointCreator;
    private final NetworkService networks;

    PolicyEnforcer(
            LiveSandboxes live,
            LifecycleService lifecycle,
            CheckpointService checkpoints,
            CheckpointCreator checkpointCreator,
            NetworkService networks) {
        this.live = live;
        this.lifecycle = lifecycle;
        this.checkpoints = checkpoints;
        this.checkpointCreator = checkpointCreator;
        this.networks = networks;
    }

    /**
     * Does the one step that is due, if any. It holds the sandbox's lock, so no call can begin meanwhile. A change
     * of policy doesn't wait for that lock, so each step's commit checks that the policy still stands.
     */
    void apply(SandboxId id) {
        try (var _ = live.lock(id)) {
            Optional<Activity> held = live.activity(id);
            if (held.isEmpty()) {
                return;
            }
            Activity activity = held.get();
            Machine machine = live.requireMachine(id);
            sample(id, machine, activity);
            SandboxRow row = live.current(id);
            Sandbox sandbox = Sandbox.of(row);
            LifecyclePolicy policy = sandbox.policy();
            boolean running = sandbox.state() == RUNNING;
            if ((running || sandbox.state() == PAUSED) && isDue(policy.suspendAfterIdleSeconds(), activity.idle())) {
                // If this fails, say on a full disk, the next try is a whole period later.
                activity.touch();
                Cause.of(Cause.Type.IDLE).run(() -> lifecycle.suspendIf(id, true, row::hasSamePolicy));
            } else if (running && isDue(policy.pauseAfterIdleSeconds(), activity.idle())) {
                Cause.of(Cause.Type.IDLE).run(() -> lifecycle.pauseIf(id, row::hasSamePolicy));
            } else if (running && isDue(policy.checkpointEverySeconds(), activity.sinceCheckpoint())) {
                Cause.of(Cause.Type.SCHEDULE).run(() -> takeRollingCheckpoint(id, machine, activity));
            }
        }
    }

    /** Counts the guest's own work and traffic as use. It needs no lock, and doesn't read the catalog. */
    void sample(SandboxId id, Machine machine, Activity activity) {
        activity.sample(machine.cpuTime(), networks.traffic(id), !machine.isPaused());
        // A paused guest reads no reply, so its request could stay in flight for ever.
        if (!machine.isPaused() && networks.awaitsReply(id)) {
            activity.touch();
        }
    }

    private void takeRollingCheckpoint(SandboxId id, Machine machine, Activity activity) {
        Duration before = machine.cpuTime();
        try {
            checkpointCreator.create(id, Kind.FULL, Origin.ROLLING, null, Map.of());
            checkpoints.trimRolling(id);
        } finally {
            activity.recordCheckpoint(machine.cpuTime().minus(before));
        }
    }

    private static boolean isDue(@Nullable Integer seconds, Duration elapsed) {
        return seconds != null && elapsed.toSeconds() >= seconds;
    }
}
