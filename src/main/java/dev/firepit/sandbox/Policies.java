package dev.firepit.sandbox;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.machine.Machine;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Carries out sandboxes' policies. */
@Singleton
final class Policies {
    private final Residents residents;
    private final Transitions transitions;
    private final Checkpoints checkpoints;
    private final Networks networks;

    Policies(Residents residents, Transitions transitions, Checkpoints checkpoints, Networks networks) {
        this.networks = networks;
        this.residents = residents;
        this.transitions = transitions;
        this.checkpoints = checkpoints;
    }

    /**
     * Does the one step that is due, if any. It holds the sandbox's lock, so no call can begin meanwhile. A change
     * of policy doesn't wait for that lock, so each step's commit checks that the policy still stands.
     */
    void apply(SandboxId id) {
        try (var _ = residents.turn(id)) {
            Optional<Activity> held = residents.activity(id);
            if (held.isEmpty()) {
                return;
            }
            Activity activity = held.get();
            Machine machine = residents.held(id);
            activity.sample(machine.cpuTime(), networks.traffic(id), !machine.isPaused());
            // A paused guest reads no reply, so its request could stay in flight for ever.
            if (!machine.isPaused() && networks.awaitsReply(id)) {
                activity.touch();
            }
            SandboxRow row = residents.current(id);
            Predicate<SandboxRow> samePolicy = now -> Objects.equals(now.policy(), row.policy());
            Sandbox sandbox = Sandbox.of(row);
            Policy policy = sandbox.policy();
            boolean running = sandbox.state() == RUNNING;
            if ((running || sandbox.state() == PAUSED) && isDue(policy.suspendAfterIdleSeconds(), activity.idle())) {
                // If this fails, say on a full disk, the next try is a whole period later.
                activity.touch();
                transitions.suspendIf(id, true, samePolicy);
            } else if (running && isDue(policy.pauseAfterIdleSeconds(), activity.idle())) {
                transitions.pauseIf(id, samePolicy);
            } else if (running && isDue(policy.checkpointEverySeconds(), activity.sinceCheckpoint())) {
                roll(id, machine, activity);
            }
        }
    }

    private void roll(SandboxId id, Machine machine, Activity activity) {
        Duration before = machine.cpuTime();
        try {
            checkpoints.take(id, Kind.FULL, Origin.ROLLING, null, Map.of());
            checkpoints.trimRolling(id);
        } finally {
            activity.noteCheckpoint(machine.cpuTime().minus(before));
        }
    }

    private static boolean isDue(@Nullable Integer seconds, Duration elapsed) {
        return seconds != null && elapsed.toSeconds() >= seconds;
    }
}
