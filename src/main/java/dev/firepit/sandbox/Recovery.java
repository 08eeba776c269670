package dev.firepit.sandbox;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.host.Chore;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Start-up: adopts the VMs that the catalog names, and ends the others. */
@Singleton
public final class Recovery {
    private final SandboxTable table;
    private final Residents residents;
    private final Machines machines;

    Recovery(SandboxTable table, Residents residents, Machines machines) {
        this.table = table;
        this.residents = residents;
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
            }
        }
        machines.ids().stream().filter(id -> !owned.contains(id)).forEach(machines::discard);
    }

    /** Ends the VMs of the sandboxes that other hosts of a fleet have taken or deleted. */
    public void endUnowned() {
        Set<String> owned =
                table.withMachine().stream().map(row -> row.status().machine()).collect(Collectors.toSet());
        residents.forEach((id, machine) -> {
            if (!owned.contains(machine.id())) {
                residents.endIfUnowned(id, machine);
            }
        });
    }

    private void adopt(SandboxRow row, String machineId, boolean paused) {
        var id = SandboxId.of(row);
        Optional<Machine> adopted = machines.adopt(machineId);
        if (adopted.isEmpty()) {
            table.setStatus(row, Statuses.stopped(machineId));
            return;
        }
        Machine machine = adopted.get();
        residents.put(id, machine);
        // In the background, so that a stuck guest delays no other, but ahead of any caller's turn.
        var hasTurn = new CompletableFuture<Boolean>();
        Thread.startVirtualThread(() -> {
            try (var _ = residents.turn(id)) {
                hasTurn.complete(true);
                // The catalog decides: the last server may have died between the VMM's step and its commit.
                if (paused) {
                    machine.pause();
                } else {
                    machine.resume();
                    machine.guest().reset(Optional.empty());
                }
            } catch (RuntimeException e) {
                Chore.report("adopting sandbox " + id, e);
            }
        });
        hasTurn.join();
    }
}
