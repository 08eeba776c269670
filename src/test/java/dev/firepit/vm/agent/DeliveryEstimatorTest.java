package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Checks the offset from which a disconnected client resumes a command's output. */
class DeliveryEstimatorTest {
    private static final long START = 100;
    private static final long LARGE = 50_000_000;

    private final DeliveryEstimator delivery = new DeliveryEstimator(START, second(0));

    @Test
    void onlyRecentOutputIsSentAgain() {
        send(200, 1);
        send(300, 10);

        assertThat(delivery.resumeOffset(true, second(11))).isEqualTo(200);
        assertThat(delivery.resumeOffset(true, second(12))).isEqualTo(300);
    }

    @Test
    void aFastStreamGoesBackNoFurtherThanTheAgentKeeps() {
        send(LARGE, 1);

        assertThat(delivery.resumeOffset(true, second(1))).isEqualTo(LARGE - DeliveryEstimator.MAX_MARGIN);
    }

    @Test
    void aStalledClientBehindARelayMayLackAllThatTheSocketsHold() {
        send(LARGE, 1);
        delivery.beginSending(second(1));

        assertThat(delivery.resumeOffset(false, second(60))).isEqualTo(LARGE - DeliveryEstimator.MAX_MARGIN);
        assertThat(delivery.resumeOffset(true, second(60))).isEqualTo(LARGE - DeliveryEstimator.RELAY_BUFFERS);
    }

    @Test
    void aStallIsRememberedForAWhileAndNeverReachesBeforeTheStart() {
        delivery.beginSending(second(0));
        delivery.endSending(500, second(5));

        assertThat(delivery.resumeOffset(true, second(20))).isEqualTo(START);
        assertThat(delivery.resumeOffset(true, second(40))).isEqualTo(500);
    }

    private void send(long end, int second) {
        delivery.beginSending(second(second));
        delivery.endSending(end, second(second));
    }

    private static long second(int number) {
        return Duration.ofSeconds(number).toNanos();
    }
}
