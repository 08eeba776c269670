package dev.firepit.sandbox.upkeep;

import dev.firepit.sandbox.LifecyclePolicy;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a policy waits for, given whether its sandbox is running or paused.
 *
 * @param idleSeconds the idle time after which its next step is due
 * @param checkpointSeconds the time between its rolling checkpoints
 */
record PolicyDeadline(
        boolean running,
        @Nullable Integer idleSeconds,
        @Nullable Integer checkpointSeconds) {
    /** Empty if the policy does nothing by itself in this state, as with the policies that only concern expiry. */
    static Optional<PolicyDeadline> of(LifecyclePolicy policy, boolean running) {
        // A policy's pause always comes before its suspend.
        Integer pause = running ? policy.pauseAfterIdleSeconds() : null;
        Integer idle = pause != null ? pause : policy.suspendAfterIdleSeconds();
        Integer checkpoint = running ? policy.checkpointEverySeconds() : null;
        return idle == null && checkpoint == null
                ? Optional.empty()
                : Optional.of(new PolicyDeadline(running, idle, checkpoint));
    }

    /** Whether the guest's own work can put the deadline off, so that its CPU time and traffic must be sampled. */
    boolean needsSamples() {
        return running && idleSeconds != null;
    }

    /** The time until the next step if the sandbox stays idle. It is zero or less once a step is due. */
    Duration timeLeft(Duration idle, Duration sinceCheckpoint) {
        return Duration.ofNanos(Math.min(nanosLeft(idleSeconds, idle), nanosLeft(checkpointSeconds, sinceCheckpoint)));
    }

    private static long nanosLeft(@Nullable Integer seconds, Duration elapsed) {
        return seconds == null ? Long.MAX_VALUE : seconds * 1_000_000_000L - elapsed.toNanos();
    }
}
