package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Parallel;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import org.jboss.logging.Logger;

/**
 * Suspends the sandboxes that a stopped server left in memory, for a shutdown of the host; {@link StartupResumer} brings
 * them back. It goes around the other services, since those need the master key, which it may not be given.
 */
@Singleton
public final class ShutdownSuspender {
    private static final Logger LOG = Logger.getLogger(ShutdownSuspender.class);

    private final SandboxTable table;
    private final MachineService machines;
    private final MachineCapturer captures;

    ShutdownSuspender(SandboxTable table, MachineService machines, MachineCapturer captures) {
        this.table = table;
        this.machines = machines;
        this.captures = captures;
    }

    /** Tries every sandbox, and only then throws if any failed. {@code beforeAny} runs unless there is none. */
    public void parkAll(Runnable beforeAny) {
        var awake = new LinkedHashMap<SandboxRow, Machine>();
        var parked = new ArrayList<Boolean>();
        for (SandboxRow row : table.withMachine()) {
            if (SandboxState.of(row.status().state()).isInMemory()) {
                try {
                    machines.adopt(requireNonNull(row.status().machine()))
                            .ifPresent(machine -> awake.put(row, machine));
                } catch (RuntimeException e) {
                    PeriodicJob.report("suspending sandbox " + row.id(), e);
                    parked.add(false);
                }
            }
        }
        if (!awake.isEmpty()) {
            beforeAny.run();
        } else if (parked.isEmpty()) {
            return;
        }
        parked.addAll(Parallel.map(
                List.copyOf(awake.entrySet()), HostInfo.cpus(), each -> park(each.getKey(), each.getValue())));
        LOG.infof(
                "suspended %d of %d sandboxes until the next start",
                Collections.frequency(parked, true), parked.size());
        if (parked.contains(false)) {
            throw new FirepitException(
                    HOST_FAULT,
                    "some sandboxes couldn't be suspended; if their VMs end now, only their disks are kept");
        }
    }

    private boolean park(SandboxRow row, Machine machine) {
        try (var undo = new Undo()) {
            // The catalog decides, as when a server adopts it.
            if (SandboxState.of(row.status().state()) == SandboxState.PAUSED) {
                machine.pause();
            } else {
                machine.resume();
            }
            GuestPause.hold(machine, undo);

            table.setStatus(row, Statuses.parked(captures.capture(machine, true).id(), row.status()));
            undo.dismiss();
            machine.destroy();
            return true;
        } catch (RuntimeException | Error e) {
            PeriodicJob.report("suspending sandbox " + row.id(), e);
            return false;
        }
    }
}
