package dev.firepit.base.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.settings.Settings;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The store's floor and step on hosts of different sizes. */
class StoreMarginsTest {
    private static final long MIB = 1 << 20;
    private static final long TIB = 1L << 40;
    private static final Settings DEFAULTS = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"));

    @ParameterizedTest
    @CsvSource({"2, 4096, 1024", "4, 4096, 1024", "16, 4096, 4000", "96, 4096, 24000", "96, 100, 5120", "96, 10, 1024"})
    void theDefaultsGrowWithTheCpusAsFarAsTheDiskAffords(int cpus, long diskGib, long floorMib) {
        var margins = StoreMargins.of(DEFAULTS, cpus, diskGib << 30);

        assertThat(margins).isEqualTo(new StoreMargins(floorMib * MIB, 2 * floorMib * MIB, 2048 * MIB, Long.MAX_VALUE));
        assertThat(margins.headroom()).isEqualTo(margins.step());
    }

    @Test
    void theDefaultsFollowTheDrivesRateLimitAndTheStoresMaximum() {
        assertThat(StoreMargins.of(DEFAULTS.with("limits.disk-mib-per-second", "100"), 96, TIB)
                        .floor())
                .isEqualTo(4800 * MIB);
        assertThat(StoreMargins.of(DEFAULTS.with("store.max-mib", "40000"), 96, TIB)
                        .floor())
                .isEqualTo(2000 * MIB);
    }

    @Test
    void givenValuesAreUsedAsTheyAreEvenIfZero() {
        Settings given = DEFAULTS.with("store.floor-mib", "0").with("store.step-mib", "256");

        assertThat(StoreMargins.of(given, 96, TIB))
                .isEqualTo(new StoreMargins(0, 256 * MIB, 256 * MIB, Long.MAX_VALUE));
    }

    @Test
    void aStoreWithASmallStepGrowsBeforeItReachesItsFloor() {
        var margins = StoreMargins.of(DEFAULTS.with("store.step-mib", "256"), 96, TIB);

        assertThat(margins.headroom()).isGreaterThan(margins.floor());
    }
}
