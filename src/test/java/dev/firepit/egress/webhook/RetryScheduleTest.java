package dev.firepit.egress.webhook;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class RetryScheduleTest {
    private final RetrySchedule schedule = new RetrySchedule(1000, ofSeconds(5));

    @Test
    void eachWaitIsFourTimesTheLastUpToTwelveHours() {
        assertAbout(1, ZERO, ofSeconds(5));
        assertAbout(2, ZERO, ofSeconds(20));
        assertAbout(7, ZERO, ofSeconds(20_480));
        assertAbout(8, ZERO, Duration.ofHours(12));
        assertAbout(999, ZERO, Duration.ofHours(12));
        assertThat(schedule.waitAfter(1000, ZERO)).isEmpty();
    }

    @Test
    void aReceiverCanLengthenAWaitWithinThatBound() {
        assertAbout(1, ofMinutes(3), ofMinutes(3));
        assertAbout(2, ofSeconds(1), ofSeconds(20));
        assertAbout(1, ofDays(999), Duration.ofHours(12));
    }

    private void assertAbout(int attempts, Duration asked, Duration least) {
        assertThat(schedule.waitAfter(attempts, asked).orElseThrow()).isBetween(least, least.plus(least.dividedBy(10)));
    }
}
