package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.settings.Settings;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests how many Firecracker processes are started ahead of need. */
class PreparedJailPoolTest {
    private static int spares(int cpus, Map<String, String> settings) {
        return PreparedJailPool.spareJails(Settings.from(settings), cpus);
    }

    @Test
    void theDefaultGrowsWithTheCpus() {
        assertThat(spares(2, Map.of())).isEqualTo(4);
        assertThat(spares(96, Map.of())).isEqualTo(96);
        assertThat(spares(896, Map.of())).isEqualTo(256);
    }

    @Test
    void aConfiguredNumberHoldsUnlessPoolsAreOff() {
        assertThat(spares(96, Map.of("FIREPIT_FIRECRACKER_SPARES", "0"))).isZero();
        assertThat(spares(96, Map.of("FIREPIT_FIRECRACKER_SPARES", "2"))).isEqualTo(2);
        assertThat(spares(96, Map.of("FIREPIT_FIRECRACKER_SPARES", "2", "FIREPIT_POOL_MAX", "0")))
                .isZero();
    }
}
