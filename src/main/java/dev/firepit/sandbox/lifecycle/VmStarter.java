package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;
import static dev.firepit.base.error.ErrorCode.VMM_FAULT;

import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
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
import java.util.Optional;
import java.util.function.Supplier;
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

    private final MachineService machines;
    private final SnapshotStore snapshots;
    private final PoolService pools;

    VmStarter(MachineService machines, SnapshotStore snapshots, PoolService pools) {
        this.machines = machines;
        this.snapshots = snapshots;
        this.pools = pools;
    }

    /** With {@code sameIdentity}, the snapshot is of this same sandbox, so the guest keeps its host name. */
    Started from(SnapshotPins.Pin source, SandboxId id, boolean sameIdentity, boolean fromDisk) {
        Snapshot snapshot = fromDisk ? source.openDisk() : source.open();
        if (snapshot.manifest().diskFrozen()) {
            return new Started(boot(snapshot.disk(), snapshot.size(), id), null);
        }
        if (fromDisk || !snapshot.hasMemory()) {
            return fromDisk(snapshot.disk(), snapshot.size(), id);
        }
        snapshot.warmInBackground();
        try {
            Optional<GuestIdentity> identity =
                    sameIdentity ? Optional.empty() : Optional.of(new GuestIdentity(id.value()));
            Machine machine = start(id, () -> machines.restorePersistent(snapshot), identity);
            DeadConnectionResetter.reset(machine);
            return new Started(machine, null);
        } catch (FirepitException e) {
            throw explain(e, snapshot);
        }
    }

    Started fromDisk(Path disk, VmSize size, SandboxId id) {
        return new Started(boot(disk, size, id), DISK_START_NOTICE);
    }

    private Machine boot(Path disk, VmSize size, SandboxId id) {
        return start(id, () -> machines.boot(disk, size), Optional.of(new GuestIdentity(id.value())));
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
