package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;
import static dev.firepit.base.error.ErrorCode.VMM_FAULT;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.DeadConnectionResetter;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Starts a sandbox's VM from a snapshot or a disk. It discards saved memory only when asked to. */
@Singleton
final class VmStarter {
    private static final String DISK_START_NOTICE = "started from its disk, as after a power cut:"
            + " its processes are gone, and so may be writes that weren't synced";

    /** A running machine, and what the caller should know of how it started. */
    record Started(Machine machine, @Nullable String notice) {
        Running status() {
            return new Running(machine.id(), notice);
        }
    }

    /**
     * The sandbox that a VM is started for.
     *
     * @param defaults the column of that name, which holds its start command
     * @param network the column that holds its network policy
     * @param newMounts its mounts, if it isn't in the catalog yet
     * @param suspendedTo the snapshot in which its guest last stopped
     */
    record Owner(
            SandboxId id,
            String defaults,
            @Nullable String network,
            @Nullable List<MountRow> newMounts,
            @Nullable String suspendedTo) {
        static Owner of(SandboxRow row) {
            return new Owner(
                    SandboxId.of(row),
                    row.spec().defaults(),
                    row.network(),
                    null,
                    row.status().snapshot());
        }
    }

    private final MachineService machines;
    private final SnapshotStore snapshots;
    private final PoolService pools;
    private final StartAfterBoot startAfterBoot;
    private final MountService mounts;

    VmStarter(
            MachineService machines,
            SnapshotStore snapshots,
            PoolService pools,
            StartAfterBoot startAfterBoot,
            MountService mounts) {
        this.mounts = mounts;
        this.machines = machines;
        this.snapshots = snapshots;
        this.pools = pools;
        this.startAfterBoot = startAfterBoot;
    }

    /** With {@code sameIdentity}, the snapshot is of this same sandbox, so the guest keeps its host name. */
    Started from(SnapshotPins.Pin source, Owner owner, boolean sameIdentity, boolean fromDisk) {
        return from(source, owner, sameIdentity, fromDisk, UnaryOperator.identity());
    }

    /** Like the other, but {@code resize} gives the VM's size for the snapshot's. Only a boot changes more than the disk. */
    Started from(
            SnapshotPins.Pin source,
            Owner owner,
            boolean sameIdentity,
            boolean fromDisk,
            UnaryOperator<VmSize> resize) {
        SandboxId id = owner.id();
        Snapshot snapshot = fromDisk ? source.openDisk() : source.open();
        VmSize size = resize.apply(snapshot.size());
        if (snapshot.manifest().diskFrozen()) {
            return new Started(boot(snapshot.disk(), size, owner), null);
        }
        if (fromDisk || !snapshot.hasMemory()) {
            return fromDisk(snapshot.disk(), size, owner);
        }
        if (!size.differsOnlyInDisk(snapshot.size())) {
            throw FirepitException.invalid(
                    "fromDisk",
                    "the saved memory needs %d vCPU and %d MiB; for another size, set this (--from-disk) to boot the disk, without the processes"
                            .formatted(snapshot.size().cpus(), snapshot.size().memoryMib()));
        }
        snapshot.warmInBackground();
        try {
            Optional<GuestIdentity> identity =
                    sameIdentity ? Optional.empty() : Optional.of(new GuestIdentity(id.value()));
            Machine machine = start(id, () -> machines.restorePersistent(snapshot), identity);
            // This comes first, since the agent may hold file calls back until a mount has had an answer.
            mountOrDestroy(owner, machine, source.id().equals(owner.suspendedTo));
            DeadConnectionResetter.reset(machine);
            if (size.diskMib() > machine.size().diskMib()) {
                growOrDestroy(machine, size);
            }
            return new Started(machine, null);
        } catch (FirepitException e) {
            throw explain(e, snapshot);
        }
    }

    private void mountOrDestroy(Owner owner, Machine machine, boolean sameGuest) {
        try (var undo = new Undo()) {
            undo.add(machine::destroy);
            mounts.attach(
                    owner.id, machine, owner.newMounts == null ? mounts.of(owner.id) : owner.newMounts, sameGuest);
            undo.dismiss();
        }
    }

    private static void growOrDestroy(Machine machine, VmSize size) {
        try (var undo = new Undo()) {
            undo.add(machine::destroy);
            if (!machine.guest().canGrowDisk()) {
                throw FirepitException.invalid(
                        "fromDisk",
                        "the checkpoint's agent is too old to grow its disk; set this (--from-disk) to boot the disk, without the processes");
            }
            machine.growDisk(size);
            undo.dismiss();
        }
    }

    Started fromDisk(Path disk, VmSize size, Owner owner) {
        return new Started(boot(disk, size, owner), DISK_START_NOTICE);
    }

    private Machine boot(Path disk, VmSize size, Owner owner) {
        SandboxId id = owner.id();
        try (var undo = new Undo()) {
            // The disk is longer than the catalog says if its growth was interrupted.
            Machine machine = undo.add(
                    start(
                            id,
                            () -> machines.boot(disk, size.holding(disk)),
                            Optional.of(new GuestIdentity(id.value()))),
                    Machine::destroy);
            mountOrDestroy(owner, machine, false);
            startAfterBoot.launch(owner, machine);
            undo.dismiss();
            return machine;
        }
    }

    private Machine start(SandboxId id, Supplier<Machine> start, Optional<GuestIdentity> identity) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(pools.startQueued(id.tenant(), start), Machine::destroy);
            machine.initialize(identity);
            undo.dismiss();
            return machine;
        }
    }

    private FirepitException explain(FirepitException failure, Snapshot snapshot) {
        if (failure.code() == VMM_FAULT) {
            snapshots.verify(snapshot);
        } else if (failure.code() != SNAPSHOT_INCOMPATIBLE && failure.code() != SNAPSHOT_DAMAGED) {
            return failure;
        }
        return new FirepitException(
                failure.code(),
                failure.getMessage() + "; to start from its disk, without its processes, set fromDisk (--from-disk)",
                failure);
    }
}
