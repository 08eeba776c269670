package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.NOT_READY;
import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.store.Store;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.checkpoint.DiskImageProvider;
import dev.firepit.vm.agent.DiskPair;
import dev.firepit.vm.machine.ImagePair;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.SpareDrive;
import jakarta.inject.Singleton;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.List;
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
    private static final String FAULT =
            "the VM that compares the disks failed, or took over %d minutes; try again with a narrower path"
                    .formatted(DEADLINE.toMinutes());

    private interface Result<T> {
        T of(Differences found, Machine machine, DiskPair mounted) throws IOException;
    }

    /** Two points in time, which aren't looked up or read until a result is asked for. */
    public final class Comparison {
        private final TenantId tenant;
        private final Supplier<DiskImageProvider.Pair> lend;

        private Comparison(TenantId tenant, Supplier<DiskImageProvider.Pair> lend) {
            this.tenant = tenant;
            this.lend = lend;
        }

        public Differences list(DiffScope scope) {
            return compare(this, scope, scope.gitignore(), (found, _, _) -> found);
        }

        /** Returns a whole patch that {@code git apply} takes, and so has nothing under {@code .git}. Close it. */
        public InputStream patch(DiffScope scope) {
            return compare(
                    this,
                    scope,
                    true,
                    (found, machine, mounted) -> spool(new DiskPatch(mounted, scope, found), machine));
        }
    }

    private final DiskImageProvider disks;
    private final InspectionVms vms;
    private final Store store;
    private final KeyedLocks<TenantId> tenantLocks = new KeyedLocks<>(
            new WaitLimit(DEADLINE, NOT_READY, "a tenant runs one at a time, so try again later"), _ -> "another diff");
    private final Semaphore permits = new Semaphore(MAX_CONCURRENT, true);

    DiffService(DiskImageProvider disks, InspectionVms vms, Store store) {
        this.disks = disks;
        this.vms = vms;
        this.store = store;
    }

    /** Two checkpoints. {@code to} is an id, or a name in the lineage of {@code from}. */
    public Comparison between(TenantId tenant, String from, String to) {
        return new Comparison(tenant, () -> disks.between(tenant, from, to));
    }

    /** A checkpoint and the sandbox's disk. {@code from} is an id, or a name in the sandbox's lineage. */
    public Comparison since(String from, SandboxId id) {
        return new Comparison(id.tenant(), () -> disks.since(from, id));
    }

    private <T> T compare(Comparison ends, DiffScope scope, boolean withoutGit, Result<T> result) {
        try (var held = new Undo()) {
            // Each tenant runs one diff at a time, so that no tenant can take all of the permits.
            held.add(tenantLocks.lockInterruptibly(ends.tenant)::close);
            acquirePermit();
            held.add(permits::release);
            DiskImageProvider.Pair pair = held.add(ends.lend.get(), DiskImageProvider.Pair::close);
            return vms.run(ends.tenant, List.of(pair.before(), pair.after()), FAULT, (machine, places) -> {
                var drive = new SpareDrive(machine);
                DiskPair mounted = machine.guest().diskPair(DEADLINE);
                // The blocks are compared only after the mount, because it replays the journals.
                mounted.mount(places.getFirst(), places.getLast());
                try (ImagePair images = drive.compare(places.getFirst(), places.getLast(), DEADLINE)) {
                    return result.of(
                            new TreeWalk(mounted, images::isUnchanged, scope, withoutGit).run(), machine, mounted);
                }
            });
        } catch (IOException e) {
            throw FirepitException.couldNot("compare the disks", e);
        }
    }

    /** Writes the patch to a file with no name, so that a slow client holds neither a VM nor a permit. */
    private InputStream spool(DiskPatch patch, Machine machine) throws IOException {
        store.ensureFree(2 * patch.contentBytes());
        var file = FileChannel.open(machine.scratchFile(), CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
        try {
            var out = new BufferedWriter(Channels.newWriter(file, ISO_8859_1));
            patch.writeTo(out);
            out.flush();
            return Channels.newInputStream(file.position(0));
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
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
}
