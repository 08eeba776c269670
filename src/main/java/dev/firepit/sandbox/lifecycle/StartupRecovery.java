package dev.firepit.sandbox.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Stopped;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.sandbox.SandboxId;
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

/** Adopts the VMs that the catalog names at start-up, and ends the others. A broken VM fails only its own sandbox. */
@Singleton
public final class StartupRecovery {
    private final SandboxTable table;
    private final SandboxStatusWriter statuses;
    private final LiveSandboxes live;
    private final MachineService machines;
    private final NetworkService networks;
    private final MountService mounts;

    /** The machines of stopped and failed sandboxes, as last seen. */
    private final Set<String> idleDisks = new HashSet<>();

    StartupRecovery(
            SandboxTable table,
            SandboxStatusWriter statuses,
            LiveSandboxes live,
            MachineService machines,
            NetworkService networks,
            MountService mounts) {
        this.mounts = mounts;
        this.table = table;
        this.statuses = statuses;
        this.live = live;
        this.machines = machines;
        this.networks = networks;
    }

    public void run() {
        mounts.whileAdopting(this::adoptAll);
    }

    private void adoptAll() {
        var owned = new HashSet<String>();
        for (SandboxRow row : table.withMachine()) {
            String machine = String.valueOf(row.status().machine());
            owned.add(machine);
            if (row.status().isInMemory()) {
                Cause.of(Cause.Type.RECOVERY).run(() -> adopt(row, machine, !(row.status() instanceof Running)));
            } else {
                // It has a VM only if its row is damaged, and nothing may write to a disk that a resume boots from.
                PeriodicJob.runAndLogFailure("ending the VM " + machine, () -> machines.end(machine));
            }
        }
        machines.ids().stream().filter(id -> !owned.contains(id)).forEach(this::discard);
    }

    private void discard(String machine) {
        PeriodicJob.runAndLogFailure("deleting the VM " + machine, () -> machines.discard(machine));
    }

    /** Applies what changed while this host was out of touch with its fleet. Call it before serving again. */
    public void reconcile() {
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
                .filter(row -> row.status() instanceof Stopped || row.status() instanceof Failed)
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
            statuses.commit(StatusChange.of(row, Transition.STOP, new Stopped(machineId)));
            return;
        }
        Machine machine = adopted.get();
        mounts.adopt(id, machine, paused);
        live.put(id, machine);
        // Do this in the background, so that a stuck guest delays no other, but take the lock before any caller can.
        var locked = new CompletableFuture<Boolean>();
        Thread.startVirtualThread(() -> {
            try (var _ = live.lock(id)) {
                locked.complete(true);
                // The last server may have died between a step of the VMM and its commit, so follow the catalog.
                if (paused) {
                    machine.pause();
                } else {
                    machine.resume();
                    machine.guest().reset(Optional.empty());
                    DeadConnectionResetter.reset(machine);
                    mounts.catchUp(id, machine, true);
                }
            } catch (RuntimeException | Error e) {
                PeriodicJob.logFailure("adopting sandbox " + id, e);
            } finally {
                locked.complete(true);
            }
        });
        // The lock's own deadline bounds this wait.
        locked.join();
    }

    /** Ends a VM that can't be taken over, and keeps its disk. */
    private void fail(SandboxRow row, String machine, RuntimeException cause) {
        if (cause instanceof FirepitException known && known.code() == ErrorCode.BAD_SETTING) {
            // Nothing is wrong with the VM, and the same setting would fail every other one too.
            throw cause;
        }
        PeriodicJob.logFailure("adopting sandbox " + row.id(), cause);
        PeriodicJob.runAndLogFailure("ending the VM " + machine, () -> machines.end(machine));
        String failure = "its VM was ended when the server started: " + cause.getMessage();
        statuses.commit(StatusChange.of(row, Transition.FAIL, new Failed(machine, failure)));
    }
}
