package dev.firepit.vm.machine;

import dev.firepit.base.concurrent.SpareStock;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.vmm.IdleVmm;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

/**
 * Prepares jails. It keeps network slots ready, and whole jails too if that saves a start the time of launching its
 * VMM. They are replaced as they are taken, on the CPUs that no restore is using.
 */
public final class PreparedJailPool implements AutoCloseable {
    private static final long SPARE_DRIVE_BYTES = 1 << 20;
    private static final int MIN_DEFAULT_SPARES = 4;
    private static final int MAX_DEFAULT_SPARES = 256;

    private final Path folders;
    private final Store store;
    private final PlatformResolver platforms;
    private final Cgroups cgroups;
    private final UidAllocator uids;
    private final SpareStock<Slot> slots;
    private final SpareStock<PreparedJail> spares;
    private final AtomicInteger restores = new AtomicInteger();

    public PreparedJailPool(Settings settings, Store store, PlatformResolver platforms, Cgroups cgroups) {
        this.folders = store.folder(MachineService.FOLDER);
        this.store = store;
        this.platforms = platforms;
        this.cgroups = cgroups;
        this.uids = new UidAllocator(settings.vm().firstUid());
        int cpus = HostInfo.cpus();
        IntSupplier freeCpus = () -> cpus - restores.get();
        int jails = platforms.vmm().isWorthPreparing() ? spareJails(settings, cpus) : 0;
        this.slots = new SpareStock<>(
                "preparing networks",
                defaultSpares(cpus),
                freeCpus,
                platforms.vmm().network()::newSlot,
                Slot::close);
        this.spares = new SpareStock<>("preparing jails", jails, freeCpus, this::makeSpare, PreparedJail::close);
    }

    static int spareJails(Settings settings, int cpus) {
        boolean poolsOff = settings.pool().max().equals(OptionalInt.of(0));
        return poolsOff ? 0 : settings.firecracker().spares().orElse(defaultSpares(cpus));
    }

    private static int defaultSpares(int cpus) {
        return Math.clamp(cpus, MIN_DEFAULT_SPARES, MAX_DEFAULT_SPARES);
    }

    /** Begins to keep spares. Recovery must have ended, since it deletes the folders of VMs that no sandbox has. */
    public void start() {
        slots.start();
        spares.start();
    }

    UidAllocator uids() {
        return uids;
    }

    /**
     * Takes a spare, or else prepares a jail. Spares run the current VMM, so they don't suit a snapshot that needs an
     * older one.
     */
    PreparedJail take(Platform platform, VmSize size, Consumer<List<String>> onEarlyExit) throws IOException {
        boolean current = platform.programs().equals(platforms.current().programs());
        for (var spare = current ? spares.take() : Optional.<PreparedJail>empty();
                spare.isPresent();
                spare = spares.take()) {
            try (var undo = new Undo()) {
                PreparedJail prepared = undo.add(spare.get(), PreparedJail::close);
                if (prepared.jail().isAlive()) {
                    // The kernel checks a new CPU limit against every cgroup on the host, so set none needlessly.
                    if (!size.equals(VmSize.DEFAULT)) {
                        prepared.jail().resize(size);
                    }
                    undo.dismiss();
                    return prepared;
                }
            }
        }
        return make(platform, size, onEarlyExit);
    }

    private PreparedJail make(Platform platform, VmSize size, Consumer<List<String>> onEarlyExit) throws IOException {
        var folder = new MachineFolder(folders.resolve(Ids.next()));
        try (var files = new Undo();
                var vmResources = new Undo()) {
            int uid = vmResources.add(uids.take(), uids::release);
            files.add(HostFiles.makePrivateFolder(folder.path()), HostFiles::deleteTree);
            files.add(Jail.idOf(folder.path()), Cgroups::remove);
            Slot slot = vmResources.add(slots.take().orElseGet(platforms.vmm().network()::newSlot), Slot::close);
            Jail jail = vmResources.add(
                    Jail.create(folder.path(), platforms.vmm(), size, uid, slot.namespace(), cgroups), Jail::end);
            HostFiles.setLength(jail.path(JailFile.SPARE_DRIVE), SPARE_DRIVE_BYTES);
            HostFiles.setOwner(jail.path(JailFile.SPARE_DRIVE), uid);
            for (var program : platform.programs().entrySet()) {
                platforms.link(program.getValue(), jail.program(program.getKey()));
            }
            try {
                IdleVmm vmm = vmResources.add(platforms.vmm().prepare(jail), IdleVmm::close);
                return new PreparedJail(folder, slot, jail, vmm, vmResources.handOver(), files.handOver());
            } catch (IOException e) {
                throw startError("start the VMM", jail, onEarlyExit, e);
            }
        }
    }

    /** Describes a failed start. If the VMM has died, {@code onEarlyExit} first gets its console output. */
    static FirepitException startError(String what, Jail jail, Consumer<List<String>> onEarlyExit, Exception cause) {
        if (jail.hasDied()) {
            onEarlyExit.accept(jail.consoleLines());
        }
        return Machine.vmmError(what, jail, cause);
    }

    /** Runs a restore, which takes a CPU away from the making of spares, because it needs that CPU more. */
    <T> T whileRestoring(Supplier<T> restore) {
        restores.incrementAndGet();
        try {
            return restore.get();
        } finally {
            restores.decrementAndGet();
            spares.refill();
            slots.refill();
        }
    }

    /** Returns once the missing spares and network slots have been made, or have failed to be. */
    public void fill() {
        spares.awaitSettled();
        slots.awaitSettled();
    }

    private PreparedJail makeSpare() {
        store.requireHeadroom();
        try {
            return make(platforms.current(), VmSize.DEFAULT, _ -> {});
        } catch (IOException e) {
            throw FirepitException.couldNot("start a VMM ahead of need", e);
        }
    }

    @Override
    public void close() {
        try (slots) {
            spares.close();
        }
    }
}
