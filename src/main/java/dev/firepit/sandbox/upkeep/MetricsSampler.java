package dev.firepit.sandbox.upkeep;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.vm.agent.GuestStats;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** Recent readings of each sandbox that has a VM, kept in memory. An idle guest isn't woken for one unless asked. */
@Singleton
public final class MetricsSampler {
    public static final Duration PERIOD = Duration.ofSeconds(5);

    private static final int MAX_READINGS = 720;
    private static final double BUSY_PERCENT = 3;
    private static final Duration MIN_CPU_INTERVAL = Duration.ofSeconds(1);

    /** The host measures {@code cpuPercent}, as a share of all the sandbox's CPUs. The guest reports the rest. */
    public record Reading(Instant time, double cpuPercent, GuestStats guest) {}

    private static final class History {
        final Deque<Reading> readings = new ArrayDeque<>();
        final AtomicBoolean requestPending = new AtomicBoolean();
        String machine = "";
        long measuredAt;
        Duration cpuTime = Duration.ZERO;
        double cpuPercent;

        /** Returns the share of one CPU that the VM has used since the last call. */
        synchronized double measureCpu(Machine vm) {
            long now = System.nanoTime();
            if (!vm.id().equals(machine)) {
                machine = vm.id();
                cpuPercent = 0;
            } else if (now - measuredAt >= MIN_CPU_INTERVAL.toNanos()) {
                cpuPercent = 100.0 * (double) vm.cpuTime().minus(cpuTime).toNanos() / (double) (now - measuredAt);
            } else {
                return cpuPercent;
            }
            measuredAt = now;
            cpuTime = vm.cpuTime();
            return cpuPercent;
        }

        synchronized void add(Reading reading) {
            Reading last = readings.peekLast();
            if (last != null && last.time.equals(reading.time)) {
                readings.removeLast();
            } else if (readings.size() == MAX_READINGS) {
                readings.removeFirst();
            }
            readings.add(reading);
        }

        synchronized List<Reading> all() {
            return List.copyOf(readings);
        }
    }

    private final LiveSandboxes live;
    private final Map<SandboxId, History> histories = new ConcurrentHashMap<>();

    MetricsSampler(LiveSandboxes live) {
        this.live = live;
    }

    /** The readings, oldest first, with a fresh one if the sandbox is running. Times are whole seconds. */
    public List<Reading> of(SandboxId id) {
        live.row(id);
        live.machine(id).filter(machine -> !machine.isPaused()).ifPresent(machine -> {
            History history = histories.computeIfAbsent(id, _ -> new History());
            read(history, machine, history.measureCpu(machine));
        });
        History history = histories.get(id);
        return history == null ? List.of() : history.all();
    }

    /** Call every {@link #PERIOD}. */
    public void sample() {
        histories.keySet().removeIf(id -> live.machine(id).isEmpty());
        live.forEach((id, machine) -> {
            History history = histories.computeIfAbsent(id, _ -> new History());
            double percent = history.measureCpu(machine);
            if (percent > BUSY_PERCENT && !machine.isPaused() && !history.requestPending.getAndSet(true)) {
                Thread.startVirtualThread(() -> {
                    PeriodicJob.runAndLogFailure(
                            "reading the metrics of sandbox " + id, () -> read(history, machine, percent));
                    history.requestPending.set(false);
                });
            }
        });
    }

    private static void read(History history, Machine machine, double percentOfOne) {
        try {
            GuestStats stats = machine.guest().stats();
            double percent = Math.clamp(percentOfOne / machine.size().cpus(), 0, 100);
            history.add(new Reading(
                    Instant.ofEpochSecond(Instant.now().getEpochSecond()), Math.round(percent * 100) / 100.0, stats));
        } catch (FirepitException e) {
            // The sandbox is being paused or suspended, or has ended, so there is no reading.
        }
    }
}
