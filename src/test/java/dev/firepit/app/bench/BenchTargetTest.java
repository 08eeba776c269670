package dev.firepit.app.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Checks how a benchmark's readings are compared with its targets. */
class BenchTargetTest {
    private static Samples of(double... readings) {
        var samples = new Samples();
        Arrays.stream(readings).forEach(samples::add);
        return samples;
    }

    @Test
    void aRatioIsOfTheBaselinesMedianWhateverTheMeasuresPercentile() {
        BenchTarget target = BenchTarget.atMost(of(1, 2, 100), "the floor", 4);

        assertThat(target.describe(of(3, 4, 9))).isEqualTo("2.00 of the floor (target 4: met)");
        assertThat(target.atPercentile(99).describe(of(3, 4, 9))).isEqualTo("p99 4.50 of the floor (target 4: missed)");
    }

    @Test
    void slackWidensTheBoundAndLeavesTheRatioAlone() {
        BenchTarget target = BenchTarget.atMost(of(2), "straight", 1.5).plus(1);

        assertThat(target.describe(of(4))).isEqualTo("2.00 of straight (target 1.5, plus 1: met)");
        assertThat(target.isMetBy(of(4.1))).isFalse();
    }

    @Test
    void aLeastRateAndAPlainFigure() {
        assertThat(BenchTarget.atLeast(of(100), "plain", 0.85).isMetBy(of(85))).isTrue();
        assertThat(BenchTarget.atLeast(of(100), "plain", 0.85).isMetBy(of(84))).isFalse();
        assertThat(BenchTarget.atMost(0).describe(of(0))).isEqualTo("(target 0: met)");
        assertThat(BenchTarget.atMost(0).isMetBy(of(0.001))).isFalse();
    }
}
