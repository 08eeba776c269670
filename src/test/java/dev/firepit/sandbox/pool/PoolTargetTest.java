package dev.firepit.sandbox.pool;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** Tests how a pool's target follows demand, and its back-off after failures. */
class PoolTargetTest {
    private static final Instant START = Instant.EPOCH;

    private final PoolTarget target = new PoolTarget(1, 3, Duration.ofSeconds(60));

    @Test
    void followsRecentDemandBetweenItsBounds() {
        assertThat(target.wanted(START)).isEqualTo(1);
        target.noteCreate(START);
        target.noteCreate(START.plusSeconds(30));
        assertThat(target.wanted(START.plusSeconds(30))).isEqualTo(2);
        for (int i = 0; i < 10; i++) {
            target.noteCreate(START.plusSeconds(40));
        }
        assertThat(target.wanted(START.plusSeconds(99))).isEqualTo(3);
        assertThat(target.wanted(START.plusSeconds(101))).isEqualTo(1);
    }

    @Test
    void useKeepsOneWarmUntilAWindowAfterItEnds() {
        target.setBounds(0, 3);
        target.noteUse(START);
        target.noteUse(START.plusSeconds(50));
        assertThat(target.wanted(START.plusSeconds(109))).isEqualTo(1);
        assertThat(target.wanted(START.plusSeconds(111))).isZero();
    }

    @Test
    void aMaximumOfZeroBeatsTheMinimum() {
        target.setBounds(1, 0);
        target.noteCreate(START);
        assertThat(target.wanted(START)).isZero();
    }

    @Test
    void itHasADeadlineOnlyWhileTimeWillChangeSomething() {
        assertThat(target.nextChange(START)).isEmpty();
        target.noteCreate(START);
        target.noteUse(START.plusSeconds(10));
        target.noteFailure(START.plusSeconds(10));
        assertThat(target.nextChange(START.plusSeconds(10))).hasValue(START.plusSeconds(11));
        assertThat(target.nextChange(START.plusSeconds(11))).hasValue(START.plusSeconds(60));
        assertThat(target.nextChange(START.plusSeconds(60))).hasValue(START.plusSeconds(70));
        assertThat(target.nextChange(START.plusSeconds(70))).isEmpty();
    }

    @Test
    void aShortagePausesForASecondHoweverLongItLasts() {
        for (int second = 0; second < 5; second++) {
            target.noteShortage(START.plusSeconds(second));
            assertThat(target.mayFill(START.plusSeconds(second))).isFalse();
            assertThat(target.mayFill(START.plusSeconds(second + 1))).isTrue();
        }
        assertThat(target.isFailing()).isFalse();
    }

    @Test
    void backOffDoublesUpToAMinuteAndEndsWithASuccess() {
        for (int seconds : new int[] {1, 2, 4, 8, 16, 32, 60, 60}) {
            target.noteFailure(START);
            assertThat(target.mayFill(START.plusSeconds(seconds).minusMillis(1)))
                    .isFalse();
            assertThat(target.mayFill(START.plusSeconds(seconds))).isTrue();
        }
        target.noteFilled();
        target.noteFailure(START);
        assertThat(target.mayFill(START.plusSeconds(1))).isTrue();
    }
}
