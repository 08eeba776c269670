package dev.firepit.sandbox.upkeep;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A host with 5,000 sandboxes that stays just below a minimum of 24 GiB. */
class ScanPacerTest {
    private static final long MIB = 1 << 20;
    private static final long MINIMUM = 24 * 1024 * MIB;
    private static final long FREE = MINIMUM - MIB;

    private final ScanPacer pacer = new ScanPacer();

    @BeforeEach
    void scanOnce() {
        assertThat(pacer.isDue(FREE, MINIMUM, 0)).isTrue();
        pacer.noteScan(FREE, 5000, 0);
    }

    @Test
    void idleSandboxesAreReadRarelyThoughTheFiguresFluctuate() {
        assertThat(pacer.isDue(FREE - 100 * MIB, MINIMUM, Duration.ofSeconds(99).toNanos()))
                .isFalse();
        assertThat(pacer.isDue(FREE, MINIMUM, Duration.ofSeconds(100).toNanos()))
                .isTrue();
    }

    @Test
    void aFallIsFollowedAtOnce() {
        assertThat(pacer.isDue(FREE - 400 * MIB, MINIMUM, 1)).isTrue();
    }

    @Test
    void aFallCountsFromThePeakSinceTheLastScan() {
        assertThat(pacer.isDue(FREE + 400 * MIB, MINIMUM, 1)).isFalse();
        assertThat(pacer.isDue(FREE, MINIMUM, 2)).isTrue();
    }
}
