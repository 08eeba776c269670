package dev.firepit.sandbox.upkeep;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.sandbox.LifecyclePolicy;
import org.junit.jupiter.api.Test;

/** When a lifecycle policy next needs attention. */
class PolicyDeadlineTest {
    private static final LifecyclePolicy EVERYTHING = new LifecyclePolicy(60, 600, null, 100, null, null, null);

    @Test
    void aPolicyThatOnlyConcernsExpiryHasNoDeadline() {
        var policy = new LifecyclePolicy(null, null, true, null, null, LifecyclePolicy.SUSPEND, 300);

        assertThat(PolicyDeadline.of(policy, true)).isEmpty();
    }

    @Test
    void aRunningSandboxWaitsForItsPauseOrItsCheckpoint() {
        PolicyDeadline deadline = PolicyDeadline.of(EVERYTHING, true).orElseThrow();

        assertThat(deadline.needsSamples()).isTrue();
        assertThat(deadline.timeLeft(ofSeconds(10), ofSeconds(10))).isEqualTo(ofSeconds(50));
        assertThat(deadline.timeLeft(ofSeconds(10), ofSeconds(101))).isNegative();
    }

    @Test
    void aPausedSandboxWaitsOnlyForItsSuspendAndIsNotSampled() {
        PolicyDeadline deadline = PolicyDeadline.of(EVERYTHING, false).orElseThrow();

        assertThat(deadline.needsSamples()).isFalse();
        assertThat(deadline.timeLeft(ofSeconds(100), ofSeconds(1000))).isEqualTo(ofSeconds(500));
        assertThat(PolicyDeadline.of(new LifecyclePolicy(60, null, null, 100, null, null, null), false))
                .isEmpty();
    }
}
