package dev.firepit.vm.machine;

import static dev.firepit.vm.machine.QuietVmChecks.Check.DISK;
import static dev.firepit.vm.machine.QuietVmChecks.Check.DISK_AND_PING;
import static dev.firepit.vm.machine.QuietVmChecks.Check.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.vm.machine.QuietVmChecks.Check;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Which readings of a VMM's CPU time, five seconds apart and in milliseconds, lead to a costlier check. */
class QuietVmChecksTest {
    private final QuietVmChecks checks = new QuietVmChecks(Duration.ofSeconds(5), 0);

    @Test
    void anIdleGuestIsCheckedOnceInFiveMinutes() {
        List<Check> due = after(IntStream.rangeClosed(1, 120).toArray());

        assertThat(IntStream.range(0, 120).filter(i -> due.get(i) != NONE)).containsExactly(59, 119);
        assertThat(due).containsOnly(NONE, DISK_AND_PING);
    }

    @Test
    void aVmmWhoseCpuTimeStopsIsPingedAtOnce() {
        assertThat(after(1, 2, 3, 3)).containsExactly(NONE, NONE, NONE, DISK_AND_PING);
    }

    @Test
    void theAnswerToAPingDoesNotLeadToTheNextPing() {
        assertThat(after(1, 2, 2)).endsWith(DISK_AND_PING);

        assertThat(after(3, 3, 3, 3)).containsOnly(NONE);
    }

    @Test
    void theDiskIsCheckedAfterEachTenthOfASecondOfCpuTime() {
        assertThat(after(40, 80, 120, 160, 200, 240)).containsExactly(NONE, NONE, DISK, NONE, NONE, DISK);
    }

    private List<Check> after(int... cpuMillis) {
        return Arrays.stream(cpuMillis)
                .mapToObj(millis -> checks.afterReading(millis * 1_000_000L))
                .toList();
    }
}
