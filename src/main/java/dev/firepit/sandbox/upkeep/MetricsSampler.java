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

    private static final int MOST_READINGS = 720;
    private static final double BUSY_PERCENT = 3;
    private static final Duration FRESH_FOR = Duration.ofSeconds(1);

    /** {@code cpuPercent}: of all its CPUs since the last look, as the host sees it. The rest is the guest's word. */
    public record Reading(Instant time, double cpuPercent, GuestStats guest) {}

    private static final class History {
        final Deque<Reading> readings = new ArrayDeque<>();
        final AtomicBoolean asking = new AtomicBoolean();
        String machine = "";
        long lookedAt;
        Duration cpuTime = Duration.ZERO;
        double cpuPercent;

        /** Returns the share of one CPU that the VM has used since the last look. */
        synchronized double look(Machine vm) {
            long now = System.nanoTime();
            if (!vm.id().equals(machine)) {
                machine = vm.id();
                cpuPercent = 0;
            } else if (now - lookedAt >= FRESH_FOR.toNanos()) {
                cpuPercent = 100.0 * (double) vm.cpuTime().minus(cpuTime).toNanos() / (double) (now - lookedAt);
            } else {
                return cpuPercent;
            }
            lookedAt = now;
            cpuTime = vm.cpuTime();
            return cpuPercent;
        }

        synchronized void add(Reading reading) {
            Reading last = readings.peekLast();
            if (last != null && last.time.equals(reading.time)) {
                readings.removeLast();
            } else if (readings.size() == MOST_READINGS) {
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

    /** Oldest first, with one of this moment if it runs. Times are whole seconds. */
    public List<Reading> of(SandboxId id) {
        live.row(id);
        live.machine(id).filter(machine -> !machine.isPaused()).ifPresent(machine -> {
            History history = histories.computeIfAbsent(id, _ -> new History());
            read(history, machine, history.look(machine));
        });
        History history = histories.get(id);
        return history == null ? List.of() : history.all();
    }

    /** Call every {@link #PERIOD}. */
    public void sample() {
        histories.keySet().removeIf(id -> live.machine(id).isEmpty());
        live.forEach((id, machine) -> {
            History history = histories.computeIfAbsent(id, _ -> new History());
            double percent = history.look(machine);
            if (percent > BUSY_PERCENT && !machine.isPaused() && !history.asking.getAndSet(true)) {
                Thread.startVirtualThread(() -> {
                    PeriodicJob.attempt("reading the metrics of sandbox " + id, () -> read(history, machine, percent));
                    history.asking.set(false);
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
            // It is going to sleep, or has ended; there is just no reading.
        }
    }
}
