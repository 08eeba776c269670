package dev.firepit.vm.machine;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.ConfinedProcess;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.machine.MachineFolder.Metadata;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.Vm;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.vm.vmm.Vmm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Starts machines, and finds those that an earlier server started. A start that fails leaves nothing behind. */
public final class MachineService {
    private static final Logger LOG = Logger.getLogger(MachineService.class);

    public static final String FOLDER = "vms";

    /** The files in a machine's folder that a start from its disk needs. */
    public static final List<String> PERSISTENT_FILES = List.of("disk.img", "machine.json");

    private static final Duration RESTORE_DEADLINE = Duration.ofMinutes(3);
    /** Enough for emulation inside emulation, as when the host image is tried without KVM. */
    private static final Duration BOOT_DEADLINE = Duration.ofMinutes(20);

    /** The free space that a guest needs to start. It takes more as it writes. */
    private static final long MIN_FREE_BYTES_TO_START = 64 << 20;

    private interface Launcher {
        Vm launch(PreparedJail prepared) throws IOException;
    }

    private final Path folders;
    private final Store store;
    private final PlatformResolver platforms;
    private final PreparedJailPool preparedJails;
    private final MemoryBudget budget;
    private final UidAllocator uids;
    private final MachineMonitor monitor;

    public MachineService(
            Settings settings,
            Store store,
            PlatformResolver platforms,
            PreparedJailPool preparedJails,
            MemoryBudget budget) {
        this.folders = store.folder(FOLDER);
        this.store = store;
        this.platforms = platforms;
        this.preparedJails = preparedJails;
        this.budget = budget;
        this.uids = preparedJails.uids();
        this.monitor = new MachineMonitor(settings.vm().stallTimeout());
    }

    /** Starts a VM from the snapshot's memory, and returns once its agent answers. The guest is not yet reset. */
    public Machine restore(Snapshot snapshot) {
        return restore(snapshot, Map.of(), false);
    }

    /**
     * Like {@link #restore}, for a machine that will be {@linkplain Machine#initialize initialized} next. The sync of its
     * disk starts during the restore.
     */
    public Machine restorePersistent(Snapshot snapshot) {
        return restore(snapshot, Map.of(), true);
    }

    /** Like {@link #restore}, with reflinks of these disks on the spare drive, each at its offset. */
    public Machine restoreWithSpare(Snapshot snapshot, Map<Long, Path> disks) {
        Machine machine = restore(snapshot, disks, false);
        try (var undo = new Undo()) {
            undo.add(machine::destroy);
            long end = 0;
            for (var disk : disks.entrySet()) {
                end = Math.max(end, disk.getKey() + Files.size(disk.getValue()));
            }
            machine.vm().resizeSpareDrive(end);
            undo.dismiss();
            return machine;
        } catch (IOException e) {
            throw machine.vmmError("attach the disks", e);
        }
    }

    /** A VM that dies before it answers has done nothing yet, so it gets a second try. */
    private Machine restore(Snapshot snapshot, Map<Long, Path> disks, boolean persistent) {
        var first = new AtomicReference<@Nullable List<String>>();
        try {
            return preparedJails.whileRestoring(() -> restoreOnce(snapshot, disks, persistent, first::set));
        } catch (FirepitException e) {
            List<String> console = first.get();
            if (console == null) {
                throw e;
            }
            LOG.warnf("a VM died as it was restored, and is tried again; its console: %s", String.join(" | ", console));
            return restoreOnce(snapshot, disks, persistent, _ -> {});
        }
    }

    private Machine restoreOnce(
            Snapshot snapshot, Map<Long, Path> disks, boolean persistent, Consumer<List<String>> onEarlyExit) {
        Platform platform = platforms.requireRestorable(snapshot);
        return start(snapshot.size(), platform, snapshot.disk(), RESTORE_DEADLINE, onEarlyExit, prepared -> {
            Jail jail = prepared.jail();
            if (persistent) {
                prepared.folder().startPersist(platforms.countLinks(platform.tools()));
            }
            // Link, don't reflink: the page cache is per inode, and clones share memory only through it.
            Files.createLink(jail.path(JailFile.MEMORY), snapshot.memory());
            Files.createLink(jail.path(JailFile.STATE), snapshot.state());
            prepared.folder().rebase(snapshot);
            Path spare = jail.path(JailFile.SPARE_DRIVE);
            for (var disk : disks.entrySet()) {
                HostFiles.reflinkInto(disk.getValue(), spare, disk.getKey());
            }
            return prepared.vmm().restore(snapshot.size());
        });
    }

    /**
     * Boots the current kernel on a reflink of the disk, grown to the given size, and returns once the agent answers.
     */
    public Machine boot(Path disk, VmSize size) {
        long minMib = disk.toFile().length() >> 20;
        if (size.diskMib() < minMib) {
            throw FirepitException.invalid(
                    "diskMib", "is %d, and a disk can't shrink; ask for %d or more".formatted(size.diskMib(), minMib));
        }
        Platform platform = platforms.current();
        return start(size, platform, disk, BOOT_DEADLINE, _ -> {}, prepared -> {
            Jail jail = prepared.jail();
            MachineFolder folder = prepared.folder();
            HostFiles.setLength(folder.disk(), size.diskBytes());
            platforms.link(platform.kernel(), jail.path(JailFile.KERNEL));
            platforms.link(platform.initramfs(), jail.path(JailFile.INITRAMFS));
            HostFiles.setLength(folder.baseMemory(), size.memoryBytes());
            folder.markDirtyLogValid();
            return prepared.vmm().boot(size);
        });
    }

    /** Starts a machine. If the VM ends before its agent answers, {@code onEarlyExit} gets its console output. */
    private Machine start(
            VmSize size,
            Platform platform,
            Path disk,
            Duration deadline,
            Consumer<List<String>> onEarlyExit,
            Launcher start) {
        store.ensureFree(MIN_FREE_BYTES_TO_START);
        budget.reserve(size);
        try (var memory = new Undo()) {
            memory.add(size, budget::release);
            try (PreparedJail prepared = preparedJails.take(platform, size, onEarlyExit)) {
                Undo vmResources = prepared.resources();
                vmResources.addLast(memory.handOver()::close);
                Jail jail = prepared.jail();
                var description = new Metadata(size, platform, jail.uid());
                attachDrives(prepared, description, disk);
                Guest guest = vmResources.add(platforms.vmm().network().guestIn(jail), Guest::close);
                try {
                    Vm vm = vmResources.add(start.launch(prepared), Vm::close);
                    guest.awaitReady(deadline, jail::isAlive);
                    prepared.files().dismiss();
                    return monitor.add(new Machine(
                            prepared.folder(), description, prepared.slot(), jail, vm, guest, vmResources.handOver()));
                } catch (IOException | FirepitException e) {
                    throw PreparedJailPool.startError("start the VM", jail, onEarlyExit, e);
                }
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("prepare a VM", e);
        }
    }

    private void attachDrives(PreparedJail prepared, Metadata description, Path disk) throws IOException {
        Jail jail = prepared.jail();
        prepared.folder().writeDescription(description);
        HostFiles.reflink(disk, prepared.folder().disk());
        HostFiles.setOwner(
                Files.createLink(
                        jail.path(JailFile.ROOT_DRIVE), prepared.folder().disk()),
                jail.uid());
        platforms.link(description.platform().tools(), jail.path(JailFile.TOOLS_DRIVE));
    }

    /** Takes over a machine if its VMM still runs. This talks to neither the VMM nor the guest. */
    public Optional<Machine> adopt(String id) {
        var folder = new MachineFolder(folders.resolve(id));
        Optional<ConfinedProcess> process = Jail.findProcess(folder.path());
        if (process.isEmpty()) {
            Cgroups.remove(id);
            return Optional.empty();
        }
        try (var vmResources = new Undo()) {
            Metadata description = folder.description();
            Vmm vmm = platforms.vmmOfRunning(description.platform());
            budget.addRunning(description.size());
            vmResources.add(description.size(), budget::release);
            uids.markTaken(vmResources.add(description.uid(), uids::release));
            Slot slot = vmResources.add(vmm.network().slotOf(process.get()), Slot::close);
            Jail jail = vmResources.add(
                    Jail.adopt(folder.path(), vmm, description.uid(), slot.namespace(), process.get()), Jail::end);
            Guest guest = vmResources.add(vmm.network().guestIn(jail), Guest::close);
            Vm vm = vmResources.add(vmm.attach(jail, description.size()), Vm::close);
            return Optional.of(
                    monitor.add(new Machine(folder, description, slot, jail, vm, guest, vmResources.handOver())));
        } catch (IOException e) {
            throw FirepitException.couldNot("adopt the VM " + id, e);
        }
    }

    public MachineMonitor monitor() {
        return monitor;
    }

    /** Every machine that this server holds and that hasn't ended, paused ones too. */
    public List<Machine> running() {
        return monitor.running();
    }

    /** The disk that a machine left when it ended. */
    public Path diskOf(String id) {
        return new MachineFolder(folders.resolve(id)).disk();
    }

    /** A machine's large files, which may not exist. */
    public List<Path> imagesOf(String id) {
        var folder = new MachineFolder(folders.resolve(id));
        return List.of(folder.disk(), folder.baseMemory(), folder.spareDrive());
    }

    /** Returns the machine's platform, or empty if its description is missing or damaged. */
    public Optional<Platform> platformOf(String id) {
        try {
            return Optional.of(
                    new MachineFolder(folders.resolve(id)).description().platform());
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Every machine that has a folder, running or not. */
    public List<String> ids() {
        return HostFiles.list(folders).stream().map(Jail::idOf).toList();
    }

    /** Ends a machine that this server doesn't hold. Its disk stays. */
    public void end(String id) {
        Jail.endLeftovers(folders.resolve(id));
    }

    /** Ends and deletes a machine that this server doesn't hold. */
    public void discard(String id) {
        end(id);
        HostFiles.deleteTree(folders.resolve(id));
    }

    public static boolean anyRunning(Path store) {
        return HostFiles.list(store.resolve(FOLDER)).stream()
                .anyMatch(folder -> Jail.findProcess(folder).isPresent());
    }

    /** Ends every VM of a store that has no server. Their disks stay. */
    public static void endAll(Path store) {
        HostFiles.list(store.resolve(FOLDER)).forEach(Jail::endLeftovers);
    }
}
