package dev.firepit.vm.machine;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.Store;
import dev.firepit.base.settings.Setting;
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

/** Makes berths, and keeps a few ahead of need where that spares a start the launch of its VMM. */
public final class PreparedJailPool implements AutoCloseable {
    private static final long SPARE_DRIVE_BYTES = 1 << 20;
    private static final Duration BACK_OFF = Duration.ofSeconds(10);

    /** Making a spare takes CPU that the start which just took one needs more. */
    private static final Duration QUIET = Duration.ofMillis(300);

    private final Path folders;
    private final Store store;
    private final PlatformResolver platforms;
    private final Cgroups cgroups;
    private final UidAllocator uids;
    private final int wanted;
    private final SlotPool slots = new SlotPool();
    private final Queue<PreparedJail> spares = new ConcurrentLinkedQueue<>();
    private final AtomicInteger restores = new AtomicInteger();
    private volatile long lastTaken = System.nanoTime() - QUIET.toNanos();
    private long notBefore = System.nanoTime();

    public PreparedJailPool(Settings settings, Store store, PlatformResolver platforms, Cgroups cgroups) {
        this.folders = store.folder(MachineService.FOLDER);
        this.store = store;
        this.platforms = platforms;
        this.cgroups = cgroups;
        this.uids = new UidAllocator(settings.integer(Setting.FIRST_UID));
        boolean ahead = platforms.vmm().startsAhead() && settings.integer(Setting.POOL_MAX) > 0;
        this.wanted = ahead ? settings.integer(Setting.FIRECRACKER_SPARES) : 0;
    }

    UidAllocator uids() {
        return uids;
    }

    /** A spare runs today's VMM, which a snapshot from before an upgrade may not. */
    PreparedJail take(Platform platform, VmSize size, Consumer<List<String>> ifDead) throws IOException {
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
        return make(platform, size, ifDead);
    }

    private PreparedJail make(Platform platform, VmSize size, Consumer<List<String>> ifDead) throws IOException {
        var folder = new MachineFolder(folders.resolve(Ids.next()));
        try (var files = new Undo();
                var holdings = new Undo()) {
            int uid = holdings.add(uids.take(), uids::release);
            files.add(HostFiles.makePrivateFolder(folder.path()), HostFiles::deleteTree);
            files.add(Jail.idOf(folder.path()), Cgroups::remove);
            Slot slot = holdings.add(slots.take(), Slot::close);
            Jail jail = holdings.add(
                    Jail.create(folder.path(), platforms.vmm(), size, uid, slot.namespace(), cgroups), Jail::end);
            HostFiles.setLength(jail.path(JailFile.SPARE_DRIVE), SPARE_DRIVE_BYTES);
            HostFiles.setOwner(jail.path(JailFile.SPARE_DRIVE), uid);
            for (var program : platform.programs().entrySet()) {
                platforms.link(program.getValue(), jail.program(program.getKey()));
            }
            try {
                IdleVmm vmm = holdings.add(platforms.vmm().standBy(jail), IdleVmm::close);
                return new PreparedJail(folder, slot, jail, vmm, holdings.handOver(), files.handOver());
            } catch (IOException e) {
                throw startFault("start the VMM", jail, ifDead, e);
            }
        }
    }

    /** Gives {@code ifDead} the console first, if the VMM has died. */
    static FirepitException startFault(String what, Jail jail, Consumer<List<String>> ifDead, Exception cause) {
        if (jail.hasDied()) {
            ifDead.accept(jail.consoleLines());
        }
        return Machine.fault(what, jail, cause);
    }

    /** No spare is made meanwhile, since a restore needs the CPU more. */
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
        if (restores.get() == 0 && now - lastTaken >= QUIET.toNanos() && now - notBefore >= 0) {
            try (var onFailure = new Undo()) {
                onFailure.add(() -> notBefore = System.nanoTime() + BACK_OFF.toNanos());
                // Only the one that takes a spare out may close it.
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

    /** Returns once nothing is left to make ahead. */
    public synchronized void fill() {
        for (int i = 0; i < wanted; i++) {
            addSpare();
        }
        slots.fill();
    }

    private void addSpare() {
        if (spares.size() < wanted && !store.isBelowFloor()) {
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
