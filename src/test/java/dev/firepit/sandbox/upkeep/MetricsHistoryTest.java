package dev.firepit.sandbox.upkeep;

import static dev.firepit.sandbox.upkeep.MetricsHistory.MAX_READINGS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.sandbox.upkeep.MetricsSampler.Reading;
import dev.firepit.vm.agent.GuestStats;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;
import org.junit.jupiter.api.Test;

/** A packed history gives back exactly the readings that it was given. */
class MetricsHistoryTest {
    private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

    private final Random random = new Random(1);
    private final MetricsHistory history = new MetricsHistory();

    @Test
    void itKeepsTheLatestReadingsWhateverNumbersAGuestMakesUp() {
        var added = new ArrayList<Reading>();
        assertThat(history.all()).isEmpty();
        for (int i = 0; i < 3 * MAX_READINGS; i++) {
            added.add(reading(5 * i, () -> random.nextLong() >>> random.nextInt(1, 64)));
            history.add(added.getLast());
            if (i % 50 == 0 || i == MAX_READINGS - 1 || i == MAX_READINGS) {
                assertThat(history.all()).isEqualTo(added.subList(Math.max(0, i + 1 - MAX_READINGS), i + 1));
            }
        }
    }

    @Test
    void aReadingReplacesOneFromTheSameSecond() {
        List<Reading> readings = List.of(reading(0, () -> 1), reading(1, () -> 2), reading(1, () -> 3));

        readings.forEach(history::add);

        assertThat(history.all()).containsExactly(readings.get(0), readings.get(2));
    }

    @Test
    void aFullHistoryOfABusyGuestTakesUnder20KiB() {
        for (int i = 0; i < 3 * MAX_READINGS; i++) {
            history.add(reading(5 * i, () -> (1L << 30) + 4096L * random.nextInt(4096)));
        }

        assertThat(history.heldBytes()).isLessThan(20 << 10);
    }

    private Reading reading(int second, LongSupplier bytes) {
        return new Reading(
                START.plusSeconds(second),
                random.nextInt(10_001) / 100.0,
                new GuestStats(
                        100L * second, bytes.getAsLong(), 2L << 30, bytes.getAsLong(), 4L << 30, bytes.getAsLong()));
    }
}
