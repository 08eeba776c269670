package dev.firepit.sandbox.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.DeadConnectionResetter;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Start-up: adopts the VMs that the catalog names, and ends the others. A bad VM costs only its own sandbox. */
@Singleton
public final class StartupRecovery {
    private final SandboxTable table;
    private final LiveSandboxes live;
    private final MachineService machines;
    private final NetworkService networks;

    /** The machines of stopped and failed sandboxes, as last seen. */
    private final Set<String> idleDisks = new HashSet<>();

    StartupRecovery(SandboxTable table, LiveSandboxes live, MachineService machines, NetworkService networks) {
        this.networks = networks;
        this.table = table;
        this.live = live;
        this.machines = machines;
    }

    public void run() {
        var owned = new HashSet<String>();
        for (SandboxRow row : table.withMachine()) {
            String machine = String.valueOf(row.status().machine());
            owned.add(machine);
            SandboxState state = SandboxState.of(row.status().state());
            if (state.isInMemory()) {
                adopt(row, machine, state == SandboxState.PAUSED);
            } else {
                // It has a VM only if its row is damaged, and a start from the disk needs that disk at rest.
                PeriodicJob.attempt("ending the VM " + machine, () -> machines.end(machine));
            }
        }
        machines.ids().stream().filter(id -> !owned.contains(id)).forEach(this::discard);
    }

    private void discard(String machine) {
        PeriodicJob.attempt("deleting the VM " + machine, () -> machines.discard(machine));
    }

    /** For a host of a fleet that was out of touch, before it serves again. */
    public void catchUp() {
        endUnowned();
        live.forEach((id, _) -> networks.reread(id));
    }

    /** Ends the VMs, and deletes the disks, of the sandboxes that other hosts of a fleet have taken or deleted. */
    public synchronized void endUnowned() {
        List<SandboxRow> rows = table.withMachine();
        Set<String> owned = rows.stream().map(row -> row.status().machine()).collect(Collectors.toSet());
        live.forEach((id, machine) -> {
            if (!owned.contains(machine.id())) {
                live.endIfUnowned(id, machine);
            }
        });
        idleDisks.stream().filter(id -> !owned.contains(id)).forEach(this::discard);
        idleDisks.retainAll(owned);
        rows.stream()
                .filter(row -> row.status().state().matches("stopped|failed"))
                .forEach(row -> idleDisks.add(requireNonNull(row.status().machine())));
    }

    private void adopt(SandboxRow row, String machineId, boolean paused) {
        var id = SandboxId.of(row);
        Optional<Machine> adopted;
        try {
            adopted = machines.adopt(machineId);
        } catch (RuntimeException e) {
            fail(row, machineId, e);
            return;
        }
        if (adopted.isEmpty()) {
            table.setStatus(row, Statuses.stopped(machineId));
            return;
        }
        Machine machine = adopted.get();
        live.put(id, machine);
        // In the background, so that a stuck guest delays no other, but ahead of any caller's turn.
        var hasTurn = new CompletableFuture<Boolean>();
        Thread.startVirtualThread(() -> {
            try (var _ = live.turn(id)) {
                hasTurn.complete(true);
                // The catalog decides: the last server may have died between the VMM's step and its commit.
                if (paused) {
                    machine.pause();
                } else {
                    machine.resume();
                    machine.guest().reset(Optional.empty());
                    DeadConnectionResetter.reset(machine);
                }
            } catch (RuntimeException | Error e) {
                PeriodicJob.report("adopting sandbox " + id, e);
            } finally {
                hasTurn.complete(true);
            }
        });
        hasTurn.join();
    }

    /** Ends a VM that can't be taken over, and keeps its disk. */
    private void fail(SandboxRow row, String machine, RuntimeException cause) {
        if (cause instanceof FirepitException known && known.code() == ErrorCode.BAD_SETTING) {
            // Nothing is wrong with the VM, and every other would go the same way.
            throw cause;
        }
        PeriodicJob.report("adopting sandbox " + row.id(), cause);
        PeriodicJob.attempt("ending the VM " + machine, () -> machines.end(machine));
        table.setStatus(
                row, Statuses.failed(machine, "its VM was ended when the server started: " + cause.getMessage()));
    }
}
