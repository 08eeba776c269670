package dev.firepit.vm.machine;

import java.time.Duration;

/**
 * Decides from readings of a running VMM's CPU time when it is worth a costlier check. A reading takes about a
 * microsecond, a look at what the VMM has written takes ten times that, and a ping a hundred times.
 */
final class QuietVmChecks {
    /** Both checks are made this often whatever the CPU time shows, since one thread can hang while the rest go on. */
    static final Duration MAX_INTERVAL = Duration.ofMinutes(5);

    /** Every write takes CPU time, so this bounds what a guest can write unnoticed. */
    private static final Duration CPU_BETWEEN_DISK_CHECKS = Duration.ofMillis(100);

    enum Check {
        NONE,
        DISK,
        DISK_AND_PING
    }

    private final long maxReadings;
    private long readingsSincePing;
    private long lastCpuNanos;
    private long cpuNanosAtDiskCheck;
    private int advancesInARow;

    /** @param phase any number, which spreads the checks of VMs that started together over the interval */
    QuietVmChecks(Duration readingPeriod, int phase) {
        maxReadings = MAX_INTERVAL.dividedBy(readingPeriod);
        readingsSincePing = Math.floorMod(phase, maxReadings);
    }

    Check afterReading(long cpuNanos) {
        // Even an idle guest has timers, so a VMM whose CPU time stops has probably been stopped. One advance alone may
        // be the answer to the last ping.
        boolean advanced = cpuNanos != lastCpuNanos;
        boolean stopped = !advanced && advancesInARow > 1;
        advancesInARow = advanced ? Math.min(advancesInARow + 1, 2) : 0;
        lastCpuNanos = cpuNanos;
        boolean ping = ++readingsSincePing >= maxReadings || stopped;
        if (!ping && cpuNanos - cpuNanosAtDiskCheck < CPU_BETWEEN_DISK_CHECKS.toNanos()) {
            return Check.NONE;
        }
        cpuNanosAtDiskCheck = cpuNanos;
        if (!ping) {
            return Check.DISK;
        }
        readingsSincePing = 0;
        return Check.DISK_AND_PING;
    }
}
