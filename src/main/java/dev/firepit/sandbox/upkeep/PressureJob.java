package dev.firepit.sandbox.upkeep;

import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.concurrent.TriggeredJob;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.host.PressureNotifier;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.vm.machine.MemoryBudget;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jboss.logging.Logger;

/**
 * Runs the {@link PressureMonitor}: ten times a second while any sandbox has a VM, at once when the kernel reports
 * memory pressure, and otherwise seldom.
 */
@Singleton
public final class PressureJob {
    private static final Logger LOG = Logger.getLogger(PressureJob.class);

    private static final Path MEMORY_STALLS = Path.of("/proc/pressure/memory");
    private static final Duration PERIOD = Duration.ofMillis(100);

    /** A host with no sandbox can still have warm VMs, which must give way when other programs need the memory. */
    private static final Duration PERIOD_WHILE_EMPTY = Duration.ofSeconds(5);

    private final PressureMonitor monitor;
    private final LiveSandboxes live;
    private final MemoryBudget budget;
    private final HostMemory memory;
    private final Trigger trigger = new Trigger();

    PressureJob(PressureMonitor monitor, LiveSandboxes live, MemoryBudget budget, HostMemory memory) {
        this.monitor = monitor;
        this.live = live;
        this.budget = budget;
        this.memory = memory;
    }

    /** Starts the job, and returns the step that stops it. */
    public Runnable start() {
        var stop = new Undo();
        live.watch(_ -> trigger.fireWithin(PERIOD));
        trigger.fireWithin(Duration.ZERO);
        stop.add(new TriggeredJob("watching the room on the host", trigger, PERIOD, this::check)::close);
        try {
            Optional<Path> limitEvents = memory.limitEvents();
            if (limitEvents.isPresent()) {
                stop.add(PressureNotifier.ofEvents(limitEvents.get(), this::onPressure)::close);
            }
            stop.add(PressureNotifier.ofStalls(MEMORY_STALLS, this::onPressure)::close);
        } catch (IOException e) {
            LOG.infof("the kernel doesn't report memory pressure, so memory is only polled: %s", e.getMessage());
        }
        return stop::close;
    }

    private void check() {
        monitor.check();
        trigger.fireWithin(live.isEmpty() ? PERIOD_WHILE_EMPTY : PERIOD);
    }

    private void onPressure() {
        // A cgroup at its limit reports many times a second, and only the first is news.
        if (budget.notePressure()) {
            trigger.fireWithin(Duration.ZERO);
        }
    }
}
