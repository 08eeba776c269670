package dev.firepit.sandbox.pool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.settings.Settings;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests how a pool's default maximum follows the host, and that a configured one doesn't. */
class PoolLimitsTest {
    private static final long BUDGET_MIB = 512 * 1024;

    private static PoolLimits limits(int cpus, Map<String, String> settings) {
        return new PoolLimits(Settings.from(settings).pool(), cpus);
    }

    @Test
    void theDefaultGrowsWithTheCpus() {
        assertThat(limits(1, Map.of()).max()).isEqualTo(4);
        assertThat(limits(96, Map.of()).max()).isEqualTo(192);
        assertThat(limits(896, Map.of()).max()).isEqualTo(512);
    }

    @Test
    void theDefaultLeavesMostOfTheMemoryToOthers() {
        assertThat(limits(96, Map.of()).maxFitting(BUDGET_MIB, 512)).isEqualTo(192);
        assertThat(limits(96, Map.of()).maxFitting(BUDGET_MIB, 16 * 1024)).isEqualTo(8);
        assertThat(limits(96, Map.of()).maxFitting(BUDGET_MIB, 128 * 1024)).isEqualTo(4);
    }

    @Test
    void theDefaultNeverCutsAConfiguredMinimum() {
        assertThat(limits(2, Map.of("FIREPIT_POOL_MIN", "9")).maxFitting(4096, 512))
                .isEqualTo(9);
    }

    @Test
    void aConfiguredMaximumHoldsOnAnyHost() {
        assertThat(limits(96, Map.of("FIREPIT_POOL_MAX", "0")).maxFitting(BUDGET_MIB, 512))
                .isZero();
        assertThat(limits(2, Map.of("FIREPIT_POOL_MAX", "16")).maxFitting(4096, 512))
                .isEqualTo(16);
    }
}
