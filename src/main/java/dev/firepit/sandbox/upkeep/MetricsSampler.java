package dev.firepit.sandbox.upkeep;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.vm.agent.GuestStats;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Recent readings of each sandbox that has a VM, kept in memory. An idle guest isn't woken for one unless asked. */
@Singleton
public final class MetricsSampler {
    /**
     * The host measures {@code cpuPercent}, as a share of all the sandbox's CPUs and to two decimal places. The guest
     * reports the rest. Times are whole seconds.
     */
    public record Reading(Instant time, double cpuPercent, GuestStats guest) {}

    private final LiveSandboxes live;
    private final UpkeepScheduler upkeep;
    private final Map<SandboxId, MetricsHistory> histories = new ConcurrentHashMap<>();

    MetricsSampler(LiveSandboxes live, UpkeepScheduler upkeep) {
        this.live = live;
        this.upkeep = upkeep;
    }

    /** The readings, oldest first, with a fresh one if the sandbox is running. */
    public List<Reading> of(SandboxId id) {
        live.row(id);
        live.machine(id).filter(machine -> !machine.isPaused()).ifPresent(machine -> read(id, machine));
        MetricsHistory history = histories.get(id);
        return history == null ? List.of() : history.all();
    }

    /** Takes a reading of each busy sandbox. Call it right after each measurement of the machines' use of CPU. */
    public void sample() {
        histories.keySet().removeIf(id -> live.machine(id).isEmpty());
        live.forEach((id, machine) -> {
            if (machine.isActive() && !machine.isPaused() && machine.isBusy()) {
                upkeep.start("reading the metrics of sandbox " + id, () -> read(id, machine));
            }
        });
    }

    private void read(SandboxId id, Machine machine) {
        double percent = Math.clamp(machine.cpuPercent() / machine.size().cpus(), 0, 100);
        MetricsHistory history = histories.computeIfAbsent(id, _ -> new MetricsHistory());
        try {
            GuestStats stats = machine.guest().stats();
            history.add(new Reading(
                    Instant.ofEpochSecond(Instant.now().getEpochSecond()), Math.round(percent * 100) / 100.0, stats));
        } catch (FirepitException e) {
            // The sandbox is being paused or suspended, or has ended, so there is no reading.
        }
    }
}
