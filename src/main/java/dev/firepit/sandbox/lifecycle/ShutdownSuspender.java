package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import org.jboss.logging.Logger;

/**
 * Suspends the sandboxes that a stopped server left in memory, for a shutdown of the host; {@link StartupResumer} brings
 * them back. It avoids the other services, because they need the master key and it must work without that.
 */
@Singleton
public final class ShutdownSuspender {
    private static final Logger LOG = Logger.getLogger(ShutdownSuspender.class);

    private final SandboxTable table;
    private final MachineService machines;
    private final Suspender suspender;

    ShutdownSuspender(SandboxTable table, MachineService machines, Suspender suspender) {
        this.table = table;
        this.machines = machines;
        this.suspender = suspender;
    }

    /** Tries every sandbox, and only then throws if any failed. {@code beforeFirst} runs if there is any. */
    public void parkAll(Runnable beforeFirst) {
        var adopted = new LinkedHashMap<SandboxRow, Machine>();
        var outcomes = new ArrayList<Boolean>();
        for (SandboxRow row : table.withMachine()) {
            if (row.status().isInMemory()) {
                try {
                    machines.adopt(requireNonNull(row.status().machine()))
                            .ifPresent(machine -> adopted.put(row, machine));
                } catch (RuntimeException e) {
                    PeriodicJob.logFailure("suspending sandbox " + row.id(), e);
                    outcomes.add(false);
                }
            }
        }
        if (!adopted.isEmpty()) {
            beforeFirst.run();
        } else if (outcomes.isEmpty()) {
            return;
        }
        // A guest that ran on while it waited would use the CPUs and the disk space that the captures need.
        Parallel.forEach(
                List.copyOf(adopted.values()),
                HostInfo.cpus(),
                machine -> PeriodicJob.runAndLogFailure("pausing VM " + machine.id(), machine::pause));
        outcomes.addAll(Parallel.map(
                List.copyOf(adopted.entrySet()), HostInfo.cpus(), each -> park(each.getKey(), each.getValue())));
        LOG.infof(
                "suspended %d of %d sandboxes until the next start",
                Collections.frequency(outcomes, true), outcomes.size());
        if (outcomes.contains(false)) {
            throw new FirepitException(
                    HOST_FAULT,
                    "some sandboxes couldn't be suspended; if their VMs end now, only their disks are kept");
        }
    }

    private boolean park(SandboxRow row, Machine machine) {
        try {
            // Apply what the catalog says, since the VM was paused above, if not by a server that died before its
            // commit.
            if (row.status() instanceof Running) {
                machine.resume();
            } else {
                machine.pause();
            }
            Cause.of(Cause.Type.SHUTDOWN).run(() -> suspender.park(row, machine, () -> {}));
            return true;
        } catch (RuntimeException | Error e) {
            PeriodicJob.logFailure("suspending sandbox " + row.id(), e);
            return false;
        }
    }
}
