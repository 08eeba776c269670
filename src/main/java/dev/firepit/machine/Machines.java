package dev.firepit.machine;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.guest.Guest;
import dev.firepit.host.Cgroups;
import dev.firepit.host.ConfinedProcess;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Store;
import dev.firepit.machine.MachineFolder.Description;
import dev.firepit.network.Slot;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.Platform;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.vmm.Jail;
import dev.firepit.vmm.JailFile;
import dev.firepit.vmm.Size;
import dev.firepit.vmm.Vm;
import dev.firepit.vmm.Vmm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Starts machines, and finds those that an earlier server started. A start that fails leaves nothing behind. */
public final class Machines {
    private static final Logger LOG = Logger.getLogger(Machines.class);

    public static final Duration WATCH_PERIOD = Duration.ofMillis(500);

    public static final String FOLDER = "vms";

    /** The files in a machine's folder that a start from its disk needs. */
    public static final List<String> LASTING_FILES = List.of("disk.img", "machine.json");

    private static final Duration RESTORE_DEADLINE = Duration.ofMinutes(3);
    /** Enough for emulation inside emulation, as when the host image is tried without KVM. */
    private static final Duration BOOT_DEADLINE = Duration.ofMinutes(20);

    /** Enough for a guest to start on; it takes the rest as it writes. */
    private static final long STARTING_ROOM = 64 << 20;

    private interface Start {
        Vm in(Berth berth) throws IOException;
    }

    private final Path folders;
    private final Store store;
    private final Platforms platforms;
    private final Berths berths;
    private final MemoryBudget budget;
    private final Uids uids;
    private final Duration patience;
    private final Map<Machine, Watch> watches = new ConcurrentHashMap<>();

    public Machines(Settings settings, Store store, Platforms platforms, Berths berths, MemoryBudget budget) {
        this.folders = store.folder(FOLDER);
        this.store = store;
        this.platforms = platforms;
        this.berths = berths;
        this.budget = budget;
        this.uids = berths.uids();
        this.patience = Duration.ofSeconds(settings.integer(Setting.VMM_STALL_SECONDS));
    }

    /** Starts a VM from the snapshot's memory, and returns once its agent answers. The guest is not yet reset. */
    public Machine restore(Snapshot snapshot) {
        return restore(snapshot, Map.of(), false);
    }

    /** Like {@link #restore}, for one that is to be {@linkplain Machine#settle settled}: its disk is synced meanwhile. */
    public Machine restoreToKeep(Snapshot snapshot) {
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
            machine.vm().announceSpare(end);
            undo.dismiss();
            return machine;
        } catch (IOException e) {
            throw machine.fault("attach the disks", e);
        }
    }

    /** A VM that dies before it answers has done nothing yet, so it gets a second try. */
    private Machine restore(Snapshot snapshot, Map<Long, Path> disks, boolean toKeep) {
        var first = new AtomicReference<@Nullable List<String>>();
        try {
            return berths.whileRestoring(() -> restoreOnce(snapshot, disks, toKeep, first::set));
        } catch (FirepitException e) {
            List<String> console = first.get();
            if (console == null) {
                throw e;
            }
            LOG.warnf("a VM died as it was restored, and is tried again; its console: %s", String.join(" | ", console));
            return restoreOnce(snapshot, disks, toKeep, _ -> {});
        }
    }

    private Machine restoreOnce(
            Snapshot snapshot, Map<Long, Path> disks, boolean toKeep, Consumer<List<String>> ifDead) {
        Platform platform = platforms.requireRestorable(snapshot);
        return start(snapshot.size(), platform, snapshot.disk(), RESTORE_DEADLINE, ifDead, berth -> {
            Jail jail = berth.jail();
            if (toKeep) {
                berth.folder().persistAhead();
            }
            // Link, don't reflink: the page cache is per inode, and clones share memory only through it.
            Files.createLink(jail.path(JailFile.MEMORY), snapshot.memory());
            Files.createLink(jail.path(JailFile.STATE), snapshot.state());
            berth.folder().rebase(snapshot);
            Path spare = jail.path(JailFile.SPARE_DRIVE);
            for (var disk : disks.entrySet()) {
                HostFiles.reflinkInto(disk.getValue(), spare, disk.getKey());
            }
            return berth.vmm().restore(snapshot.size());
        });
    }

    /** Boots today's kernel on a reflink of the disk, grown to the size, and returns once its agent answers. */
    public Machine boot(Path disk, Size size) {
        long leastMib = disk.toFile().length() >> 20;
        if (size.diskMib() < leastMib) {
            throw FirepitException.invalid(
                    "diskMib",
                    "is %d, and a disk can't shrink; ask for %d or more".formatted(size.diskMib(), leastMib));
        }
        Platform platform = platforms.current();
        return start(size, platform, disk, BOOT_DEADLINE, _ -> {}, berth -> {
            Jail jail = berth.jail();
            MachineFolder folder = berth.folder();
            HostFiles.setLength(folder.disk(), size.diskBytes());
            platforms.link(platform.kernel(), jail.path(JailFile.KERNEL));
            platforms.link(platform.initramfs(), jail.path(JailFile.INITRAMFS));
            HostFiles.setLength(folder.baseMemory(), size.memoryBytes());
            folder.trustDirtyLog();
            return berth.vmm().boot(size);
        });
    }

    /** {@code ifDead} gets the console of a VM that ends before it answers. */
    private Machine start(
            Size size, Platform platform, Path disk, Duration deadline, Consumer<List<String>> ifDead, Start start) {
        store.makeRoom(STARTING_ROOM);
        budget.reserve(size);
        try (var memory = new Undo()) {
            memory.add(size, budget::release);
            try (Berth berth = berths.take(platform, size, ifDead)) {
                Undo holdings = berth.holdings();
                holdings.addLast(memory.handOver()::close);
                Jail jail = berth.jail();
                var description = new Description(size, platform, jail.uid());
                furnish(berth, description, disk);
                Guest guest = holdings.add(guestIn(berth.slot()), Guest::close);
                try {
                    Vm vm = holdings.add(start.in(berth), Vm::close);
                    guest.awaitAnswer(deadline, jail::isAlive);
                    berth.files().dismiss();
                    return watched(new Machine(
                            berth.folder(), description, berth.slot(), jail, vm, guest, holdings.handOver()));
                } catch (IOException | FirepitException e) {
                    throw Berths.startFault("start the VM", jail, ifDead, e);
                }
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("prepare a VM", e);
        }
    }

    private void furnish(Berth berth, Description description, Path disk) throws IOException {
        Jail jail = berth.jail();
        berth.folder().describe(description);
        HostFiles.reflink(disk, berth.folder().disk());
        HostFiles.setOwner(
                Files.createLink(jail.path(JailFile.ROOT_DRIVE), berth.folder().disk()), jail.uid());
        platforms.link(description.platform().tools(), jail.path(JailFile.TOOLS_DRIVE));
    }

    private static Guest guestIn(Slot slot) {
        return new Guest(slot.namespace()::openSocket, Slot.agentAddress());
    }

    /** Takes over a machine if its VMM still runs. This talks to neither the VMM nor the guest. */
    public Optional<Machine> adopt(String id) {
        var folder = new MachineFolder(folders.resolve(id));
        Optional<ConfinedProcess> process = Jail.findProcess(folder.path());
        if (process.isEmpty()) {
            Cgroups.remove(id);
            return Optional.empty();
        }
        try (var holdings = new Undo()) {
            Description description = folder.description();
            Vmm vmm = platforms.vmmOfRunning(description.platform());
            budget.count(description.size());
            holdings.add(description.size(), budget::release);
            uids.markTaken(holdings.add(description.uid(), uids::release));
            Slot slot = holdings.add(Slot.of(process.get()), Slot::close);
            Jail jail = holdings.add(
                    Jail.adopt(folder.path(), vmm, description.uid(), slot.namespace(), process.get()), Jail::end);
            Guest guest = holdings.add(guestIn(slot), Guest::close);
            Vm vm = holdings.add(vmm.attach(jail, description.size()), Vm::close);
            return Optional.of(watched(new Machine(folder, description, slot, jail, vm, guest, holdings.handOver())));
        } catch (IOException e) {
            throw FirepitException.couldNot("adopt the VM " + id, e);
        }
    }

    private Machine watched(Machine machine) {
        watches.put(machine, new Watch(machine, patience));
        return machine;
    }

    /** Ends the machines that have stopped answering, whoever holds them. Call every {@link #WATCH_PERIOD}. */
    public void watch() {
        watches.keySet().removeIf(Machine::hasEnded);
        watches.values().forEach(Watch::look);
    }

    /** Every machine that this server holds and that hasn't ended, paused ones too. */
    public List<Machine> running() {
        return watches.keySet().stream().filter(machine -> !machine.hasEnded()).toList();
    }

    /** The disk that a machine left when it ended. */
    public Path diskOf(String id) {
        return new MachineFolder(folders.resolve(id)).disk();
    }

    /** A machine's large files, which may not exist. */
    public List<Path> imagesOf(String id) {
        var folder = new MachineFolder(folders.resolve(id));
        return List.of(folder.disk(), folder.baseMemory());
    }

    /** Empty if the machine's description didn't survive. */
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
