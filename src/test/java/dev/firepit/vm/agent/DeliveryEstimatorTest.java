package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class DeliveryEstimatorTest {
    private static final long START = 100;
    private static final long LARGE = 50_000_000;

    private final DeliveryEstimator sent = new DeliveryEstimator(START, second(0));

    @Test
    void onlyRecentOutputIsSentAgain() {
        send(200, 1);
        send(300, 10);

        assertThat(sent.resumeOffset(true, second(11))).isEqualTo(200);
        assertThat(sent.resumeOffset(true, second(12))).isEqualTo(300);
    }

    @Test
    void aFastStreamGoesBackNoFurtherThanTheAgentKeeps() {
        send(LARGE, 1);

        assertThat(sent.resumeOffset(true, second(1))).isEqualTo(LARGE - DeliveryEstimator.MAX_MARGIN);
    }

    @Test
    void aStalledClientBehindARelayMayLackAllThatTheSocketsHold() {
        send(LARGE, 1);
        sent.beginSending(second(1));

        assertThat(sent.resumeOffset(false, second(60))).isEqualTo(LARGE - DeliveryEstimator.MAX_MARGIN);
        assertThat(sent.resumeOffset(true, second(60))).isEqualTo(LARGE - DeliveryEstimator.RELAY_BUFFERS);
    }

    @Test
    void aStallIsRememberedForAWhileAndNeverReachesBeforeTheStart() {
        sent.beginSending(second(0));
        sent.endSending(500, second(5));

        assertThat(sent.resumeOffset(true, second(20))).isEqualTo(START);
        assertThat(sent.resumeOffset(true, second(40))).isEqualTo(500);
    }

    private void send(long end, int second) {
        sent.beginSending(second(second));
        sent.endSending(end, second(second));
    }

    private static long second(int number) {
        return Duration.ofSeconds(number).toNanos();
    }
}
