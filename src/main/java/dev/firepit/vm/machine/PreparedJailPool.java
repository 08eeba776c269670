package dev.firepit.vm.machine;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.Store;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.network.SlotPool;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.vmm.IdleVmm;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Prepares jails. It keeps a few spares ready if that saves a start the time of launching its VMM. */
public final class PreparedJailPool implements AutoCloseable {
    private static final long SPARE_DRIVE_BYTES = 1 << 20;
    private static final Duration BACK_OFF = Duration.ofSeconds(10);

    /** No spare is made this soon after one was taken, because the VM that is starting needs the CPU more. */
    private static final Duration QUIET_PERIOD = Duration.ofMillis(300);

    private final Path folders;
    private final Store store;
    private final PlatformResolver platforms;
    private final Cgroups cgroups;
    private final UidAllocator uids;
    private final int targetSpares;
    private final SlotPool slots = new SlotPool();
    private final Queue<PreparedJail> spares = new ConcurrentLinkedQueue<>();
    private final AtomicInteger restores = new AtomicInteger();
    private volatile long lastTaken = System.nanoTime() - QUIET_PERIOD.toNanos();
    private long notBefore = System.nanoTime();

    public PreparedJailPool(Settings settings, Store store, PlatformResolver platforms, Cgroups cgroups) {
        this.folders = store.folder(MachineService.FOLDER);
        this.store = store;
        this.platforms = platforms;
        this.cgroups = cgroups;
        this.uids = new UidAllocator(settings.vm().firstUid());
        boolean ahead = platforms.vmm().isWorthPreparing() && settings.pool().max() > 0;
        this.targetSpares = ahead ? settings.firecracker().spares() : 0;
    }

    UidAllocator uids() {
        return uids;
    }

    /**
     * Takes a spare, or else prepares a jail. Spares run the current VMM, so they don't suit a snapshot that needs an
     * older one.
     */
    PreparedJail take(Platform platform, VmSize size, Consumer<List<String>> onEarlyExit) throws IOException {
        lastTaken = System.nanoTime();
        boolean current = platform.programs().equals(platforms.current().programs());
        for (PreparedJail spare = current ? spares.poll() : null; spare != null; spare = spares.poll()) {
            try (var undo = new Undo()) {
                undo.add(spare, PreparedJail::close);
                if (spare.jail().isAlive()) {
                    spare.jail().resize(size);
                    undo.dismiss();
                    return spare;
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
            Slot slot = vmResources.add(slots.take(), Slot::close);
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

    /** Runs a restore, during which no spare is made, because the restore needs the CPU more. */
    <T> T whileRestoring(Supplier<T> restore) {
        restores.incrementAndGet();
        try {
            return restore.get();
        } finally {
            restores.decrementAndGet();
        }
    }

    /** Makes one more spare, unless VMs are being started right now. */
    public synchronized void replenish() {
        long now = System.nanoTime();
        if (restores.get() == 0 && now - lastTaken >= QUIET_PERIOD.toNanos() && now - notBefore >= 0) {
            try (var onFailure = new Undo()) {
                onFailure.add(() -> notBefore = System.nanoTime() + BACK_OFF.toNanos());
                // Only the thread that removes a spare from the queue may close it.
                for (PreparedJail spare : List.copyOf(spares)) {
                    if (!spare.jail().isAlive() && spares.remove(spare)) {
                        spare.close();
                    }
                }
                slots.fill();
                addSpare();
                onFailure.dismiss();
            }
        }
    }

    /** Makes all missing spares and network slots before it returns. */
    public synchronized void fill() {
        for (int i = 0; i < targetSpares; i++) {
            addSpare();
        }
        slots.fill();
    }

    private void addSpare() {
        if (spares.size() < targetSpares && !store.isBelowFloor()) {
            try {
                spares.add(make(platforms.current(), VmSize.DEFAULT, _ -> {}));
            } catch (IOException e) {
                throw FirepitException.couldNot("start a VMM ahead of need", e);
            }
        }
    }

    @Override
    public synchronized void close() {
        try (slots;
                var all = new Undo()) {
            for (PreparedJail spare = spares.poll(); spare != null; spare = spares.poll()) {
                all.add(spare, PreparedJail::close);
            }
        }
    }
}
