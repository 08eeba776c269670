package dev.firepit.vm.machine;

import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.host.DescriptorWatcher;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Watches every machine for an exit, a stall and console output. Only {@linkplain Machine#isActive active} machines are
 * polled. For a quiet one, the kernel reports an exit or console output, and the rest shows in its CPU time.
 */
public final class MachineMonitor {
    static final Duration CHECK_PERIOD = Duration.ofMillis(500);
    private static final Duration READING_PERIOD = Duration.ofSeconds(5);

    private static final class Watched {
        final Machine machine;
        final VmWatchdog watchdog;
        final DescriptorWatcher.Watch events;
        final QuietVmChecks quietChecks =
                new QuietVmChecks(READING_PERIOD, ThreadLocalRandom.current().nextInt());
        long bytesWritten;

        Watched(Machine machine, VmWatchdog watchdog, DescriptorWatcher.Watch events) {
            this.machine = machine;
            this.watchdog = watchdog;
            this.events = events;
        }
    }

    private final Duration stallTimeout;
    private final DescriptorWatcher descriptors = new DescriptorWatcher();
    private final Map<Machine, Watched> all = new ConcurrentHashMap<>();
    private final Set<Watched> active = ConcurrentHashMap.newKeySet();
    private final List<Runnable> exitListeners = new CopyOnWriteArrayList<>();
    private final Trigger checks = new Trigger();
    private final Trigger readings = new Trigger();

    MachineMonitor(Duration stallTimeout) {
        this.stallTimeout = stallTimeout;
    }

    Machine add(Machine machine) {
        var watched =
                new Watched(machine, new VmWatchdog(machine, stallTimeout), descriptors.watch(machine.use()::note));
        all.put(machine, watched);
        machine.use().watch(() -> {
            active.add(watched);
            checks.fireWithin(CHECK_PERIOD);
        });
        machine.use().note();
        readings.fireWithin(READING_PERIOD);
        return machine;
    }

    List<Machine> running() {
        return all.keySet().stream().filter(machine -> !machine.hasEnded()).toList();
    }

    /** Calls the listener after machines have {@linkplain Machine#hasExited exited}. The listener must not block. */
    public void onExit(Runnable listener) {
        exitListeners.add(listener);
    }

    /** Is due when {@link #checkActive} must be called. */
    public Trigger checkTrigger() {
        return checks;
    }

    /**
     * Drains the consoles of the active machines, and ends those that have stopped answering, whoever is using them.
     * Only one thread may call it.
     */
    public void checkActive() {
        boolean anyExited = false;
        for (Watched watched : active) {
            Machine machine = watched.machine;
            if (machine.hasEnded() || !machine.isAlive()) {
                forgetExited(watched);
                anyExited = true;
            } else {
                watched.watchdog.check();
                if (!machine.isActive() && !watched.watchdog.isWaiting()) {
                    stopPolling(watched);
                }
            }
        }
        if (anyExited) {
            exitListeners.forEach(Runnable::run);
        }
        if (!active.isEmpty()) {
            checks.fireWithin(CHECK_PERIOD);
        }
    }

    private void forgetExited(Watched watched) {
        // Remove it first: a machine that ends after this is added again, and so isn't missed below.
        active.remove(watched);
        watched.events.close();
        watched.machine.markExited();
        if (watched.machine.hasEnded()) {
            all.remove(watched.machine);
        }
    }

    private void stopPolling(Watched watched) {
        active.remove(watched);
        try {
            watched.machine.jail().reportExitOrOutput(watched.events);
        } catch (IOException e) {
            // It has just ended, or the kernel is short of memory. Polling covers both.
            active.add(watched);
        }
        if (watched.machine.isActive()) {
            active.add(watched);
        }
    }

    /** Is due when {@link #readCpuTimes} must be called. */
    public Trigger readingTrigger() {
        return readings;
    }

    /** Measures each machine's use of CPU, and finds the quiet ones that are no longer so. Only one thread may call it. */
    public void readCpuTimes() {
        for (Watched watched : all.values()) {
            Machine machine = watched.machine;
            if (!machine.hasExited()
                    && (machine.isBusy() || machine.vm().unanswered().isPresent() || wrote(watched))) {
                machine.use().note();
            }
        }
        if (!all.isEmpty()) {
            readings.fireWithin(READING_PERIOD);
        }
    }

    /** Makes the checks that are due, and returns whether the machine has written to its disk since the last one. */
    private static boolean wrote(Watched watched) {
        Machine machine = watched.machine;
        if (machine.isPaused()) {
            return false;
        }
        var due = watched.quietChecks.afterReading(machine.cpuMeter().usedNanos());
        if (due == QuietVmChecks.Check.DISK_AND_PING) {
            // If it stays unanswered, the next reading makes the machine active.
            watched.watchdog.pingInBackground();
        }
        if (due == QuietVmChecks.Check.NONE && !machine.isActive()) {
            return false;
        }
        long before = watched.bytesWritten;
        watched.bytesWritten = machine.diskBytesWritten();
        return watched.bytesWritten != before;
    }
}
