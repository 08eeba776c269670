package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.vm.machine.StallDetector.Action;
import dev.firepit.vm.vmm.VmmActivity;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The watchdog's decisions, with one check a second and a stall timeout of 30 seconds. */
class StallDetectorTest {
    private static final Duration PERIOD = Duration.ofSeconds(1);
    private static final OptionalLong ANSWERED = OptionalLong.empty();
    private static final OptionalLong UNANSWERED = OptionalLong.of(7);
    private static final VmmActivity IDLE = new VmmActivity(0, false);

    private final StallDetector detector = new StallDetector(Duration.ofSeconds(30), PERIOD);

    @Test
    void aHealthyVmIsPingedThreeTimesPerTimeoutAndItsActivityIsNeverRead() {
        List<Action> actions = repeat(30, _ -> detector.check(ANSWERED, StallDetectorTest::mustNotBeRead, false));

        assertThat(actions).containsOnly(Action.NONE, Action.PING);
        assertThat(IntStream.range(0, 30).filter(i -> actions.get(i) == Action.PING))
                .containsExactly(9, 19, 29);
    }

    @Test
    void aPausedVmIsPingedOnlyAfterAFailedCall() {
        assertThat(repeat(100, _ -> detector.check(ANSWERED, StallDetectorTest::mustNotBeRead, true)))
                .containsOnly(Action.NONE);

        assertThat(repeat(2, _ -> detector.check(UNANSWERED, () -> Optional.of(IDLE), true)))
                .containsExactly(Action.NONE, Action.PING);
    }

    @Test
    void aSilentIdleVmmIsProbedAfterTheTimeoutAndFailsAThirdOfATimeoutLater() {
        assertThat(repeat(30, _ -> silent(IDLE))).noneMatch(Action::meansStalled);

        assertThat(silent(IDLE)).isEqualTo(Action.PROBE);
        assertThat(repeat(10, _ -> silent(IDLE))).containsOnly(Action.AWAIT_PROBE);
        assertThat(silent(IDLE)).isEqualTo(Action.FAIL);
    }

    @Test
    void anAnswerToTheProbeRestartsTheWholeTimeout() {
        assertThat(repeat(41, _ -> silent(IDLE))).endsWith(Action.AWAIT_PROBE);

        List<Action> actions = repeat(31, _ -> detector.check(OptionalLong.of(8), () -> Optional.of(IDLE), false));

        assertThat(actions.subList(0, 30)).noneMatch(Action::meansStalled);
        assertThat(actions).endsWith(Action.PROBE);
    }

    @Test
    void aVmmNeverFailsWhileTheServerCannotSendItsProbe() {
        assertThat(repeat(31, _ -> silent(IDLE))).endsWith(Action.PROBE);

        for (int i = 0; i < 100; i++) {
            detector.probeNotSent();
            assertThat(silent(IDLE)).isEqualTo(Action.PROBE);
        }
    }

    @Test
    void aVmmThatUsesCpuHasAsLongAsTheSlowestCall() {
        List<Action> actions = repeat(602, i -> silent(new VmmActivity(i, false)));

        assertThat(actions.indexOf(Action.PROBE)).isEqualTo(601);
    }

    @Test
    void aVmmThatWaitsForTheHostHasAsLongAsTheSlowestCall() {
        List<Action> actions = repeat(602, _ -> silent(new VmmActivity(0, true)));

        assertThat(actions.indexOf(Action.PROBE)).isEqualTo(601);
    }

    @Test
    void aStallTimeoutLongerThanTheSlowestCallIsHonoured() {
        var lenient = new StallDetector(Duration.ofSeconds(1000), PERIOD);

        List<Action> actions = repeat(1001, _ -> lenient.check(UNANSWERED, () -> Optional.of(IDLE), false));

        assertThat(actions.indexOf(Action.PROBE)).isEqualTo(1000);
    }

    @Test
    void aVmmThatIsAlwaysInADifferentCallHasNotStalled() {
        assertThat(repeat(1000, i -> detector.check(OptionalLong.of(i), () -> Optional.of(IDLE), false)))
                .noneMatch(Action::meansStalled);
    }

    @Test
    void aVmmThatHasEndedIsNotReportedAsStalled() {
        assertThat(repeat(1000, _ -> detector.check(UNANSWERED, Optional::empty, false)))
                .noneMatch(Action::meansStalled);
    }

    private Action silent(VmmActivity activity) {
        return detector.check(UNANSWERED, () -> Optional.of(activity), false);
    }

    private static List<Action> repeat(int times, IntFunction<Action> check) {
        return IntStream.range(0, times).mapToObj(check).toList();
    }

    private static Optional<VmmActivity> mustNotBeRead() {
        throw new AssertionError("the activity of a VMM that answers was read");
    }
}
