package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;
import static dev.firepit.base.error.ErrorCode.NOT_READY;
import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.ByteRange;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.checkpoint.DiskImageProvider;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.vm.agent.DiskPair;
import dev.firepit.vm.machine.ImagePair;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.SpareDrive;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * Compares two disks in a VM of its own. The host tells from the raw blocks which files can't have changed, and the VM
 * reads the others. Nothing that a guest can forge, such as a file's times, is taken as proof.
 */
@Singleton
public final class DiffService {
    private static final int MAX_CONCURRENT = 2;
    private static final Duration DEADLINE = Duration.ofMinutes(5);
    private static final long MIB = 1 << 20;

    private final DiskImageProvider disks;
    private final TemplateService templates;
    private final PoolService pools;
    private final MachineService machines;
    private final KeyedLocks<TenantId> tenantLocks = new KeyedLocks<>(
            new WaitLimit(DEADLINE, NOT_READY, "a tenant runs one at a time, so try again later"), _ -> "another diff");
    private final Semaphore permits = new Semaphore(MAX_CONCURRENT, true);

    DiffService(DiskImageProvider disks, TemplateService templates, PoolService pools, MachineService machines) {
        this.disks = disks;
        this.templates = templates;
        this.pools = pools;
        this.machines = machines;
    }

    /** Compares two checkpoints. {@code to} is an id, or a name in the lineage of {@code from}. */
    public Differences between(TenantId tenant, String from, String to, DiffScope scope) {
        return compare(tenant, () -> disks.between(tenant, from, to), scope);
    }

    /** Compares a checkpoint with the sandbox's disk. {@code from} is an id, or a name in the sandbox's lineage. */
    public Differences since(String from, SandboxId id, DiffScope scope) {
        return compare(id.tenant(), () -> disks.since(from, id), scope);
    }

    private Differences compare(TenantId tenant, Supplier<DiskImageProvider.Pair> lend, DiffScope scope) {
        try (var held = new Undo()) {
            // Each tenant runs one diff at a time, so that no tenant can take all of the permits.
            held.add(tenantLocks.lockInterruptibly(tenant)::close);
            acquirePermit();
            held.add(permits::release);
            DiskImageProvider.Pair pair = held.add(lend.get(), DiskImageProvider.Pair::close);
            ByteRange before = place(pair.before(), MIB);
            ByteRange after = place(pair.after(), before.end());
            var spare = Map.of(before.offset(), pair.before(), after.offset(), pair.after());
            var base = held.add(
                    pools.pinSnapshot(tenant, templates.base(), VmSize.DEFAULT),
                    TemplateSnapshots.PinnedSnapshot::close);
            Machine machine = held.add(
                    pools.startQueued(tenant, () -> machines.restoreWithSpare(base.snapshot(), spare)),
                    Machine::destroy);
            return runDiff(machine, before, after, scope);
        } catch (IOException e) {
            throw FirepitException.couldNot("compare the disks", e);
        }
    }

    private void acquirePermit() throws InterruptedIOException {
        try {
            if (!permits.tryAcquire(DEADLINE.toSeconds(), SECONDS)) {
                throw new FirepitException(
                        NO_CAPACITY,
                        "%d diffs run at once, and too many are waiting; try again".formatted(MAX_CONCURRENT));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        }
    }

    private static ByteRange place(Path disk, long earliest) throws IOException {
        return new ByteRange(Math.ceilDiv(earliest, MIB) * MIB, Files.size(disk));
    }

    private static Differences runDiff(Machine machine, ByteRange before, ByteRange after, DiffScope scope)
            throws IOException {
        var drive = new SpareDrive(machine);
        DiskPair mounted = machine.guest().diskPair(DEADLINE);
        try {
            // The blocks are compared only after the mount, because it replays the journals.
            mounted.mount(before, after);
            try (ImagePair images = drive.compare(before, after, DEADLINE)) {
                return new TreeWalk(mounted, images::isUnchanged, scope).run();
            }
        } catch (FirepitException e) {
            if (e.code() != GUEST_FAULT) {
                throw e;
            }
            // The original message advises deleting the sandbox, but the VM that failed isn't the sandbox's.
            throw new FirepitException(
                    GUEST_FAULT,
                    "the VM that compares the disks failed, or took over %d minutes; try again with a narrower path"
                            .formatted(DEADLINE.toMinutes()),
                    e);
        }
    }
}
