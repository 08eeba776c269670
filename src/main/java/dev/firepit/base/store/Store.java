package dev.firepit.base.store;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.STORE_FULL;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/** The btrfs folder for snapshots and disks: part of the data folder if that is on btrfs, else a loop file there. */
public final class Store {
    private static final long MIB = 1 << 20;
    private static final Duration BUSY_WAIT = Duration.ofSeconds(5);
    private static final long MIN_GROWTH_BYTES = 256 * MIB;

    /**
     * The space that is left free on the disk that holds the loop file, so that the catalog can record a delete when
     * the store is full.
     */
    private static final long CATALOG_RESERVE_BYTES = 256 * MIB;

    private final DataFolder data;
    private final StoreMargins margins;
    private final FreeSpace free;

    /** Absent if the data folder is itself on btrfs. */
    private final Optional<LoopDevice> loop;

    private final StoreReservations reservations;
    private final ReentrantLock growLock = new ReentrantLock();

    private Store(DataFolder data, StoreMargins margins, Optional<LoopDevice> loop) throws IOException {
        this.data = data;
        this.margins = margins;
        this.loop = loop;
        this.free = new FreeSpace(data.store());
        // btrfs frees the blocks of deleted files at its next commit.
        this.reservations = new StoreReservations(
                margins.floor(),
                this::makeFree,
                () -> HostFiles.syncFilesystem(data.store()),
                StoreReservations.MAX_WAIT);
    }

    public static Store open(Settings settings) {
        var data = DataFolder.of(settings);
        try {
            create(settings);
            mountIfPresent(data);
            Optional<LoopDevice> loop =
                    Files.exists(data.loopFile()) ? LoopDevice.of(data.loopFile()) : Optional.empty();
            loop.ifPresent(device -> tuneLoop(data, device));
            return new Store(data, StoreMargins.of(settings), loop);
        } catch (IOException e) {
            throw FirepitException.couldNot("prepare the store in " + data.root(), e);
        }
    }

    /** Makes the store's folder, and its loop file if it needs one, and mounts nothing. */
    public static void create(Settings settings) {
        var data = DataFolder.of(settings);
        try {
            HostFiles.makePrivateFolder(data.root());
            HostFiles.makePrivateFolder(data.store());
            if (!Files.exists(data.loopFile()) && !isBtrfs(data.store())) {
                format(data, StoreMargins.of(settings).initialLength());
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("make the store in " + data.root(), e);
        }
    }

    private static void format(DataFolder data, long length) throws IOException {
        Path draft = data.loopFileDraft();
        Files.deleteIfExists(draft);
        // Preallocated, and never discarded: a sparse file turns btrfs read-only when the disk under it fills.
        HostFiles.preallocate(draft, length);
        Subprocess.runSlow("mkfs.btrfs", "--quiet", "--nodiscard", "--metadata", "single", draft);
        Files.move(draft, data.loopFile(), StandardCopyOption.ATOMIC_MOVE);
        HostFiles.sync(data.root());
    }

    public static void mountIfPresent(DataFolder data) {
        if (!Files.exists(data.loopFile()) || isMounted(data)) {
            return;
        }
        mount(data, data.store());
    }

    public static void mount(DataFolder data, Path at) {
        boolean attached = LoopDevice.attachIfSectorsAreLarge(data.loopFile());
        try {
            // mount reuses the file's loop device if it has one, as it does while running VMs or a backup hold it.
            Subprocess.runSlow("mount", "-t", "btrfs", "-o", "loop,noatime,nodiscard", data.loopFile(), at);
        } finally {
            if (attached) {
                LoopDevice.of(data.loopFile()).ifPresent(LoopDevice::detachWhenUnused);
            }
        }
    }

    private static void tuneLoop(DataFolder data, LoopDevice device) {
        try {
            // A loop file that was copied may have holes.
            HostFiles.preallocate(data.loopFile(), Files.size(data.loopFile()));
        } catch (IOException e) {
            // The disk is full, and only a server that is up can make room.
        }
        // A crash may have interrupted an earlier resize.
        resizeToLoopFile(data, device);
        PeriodicJob.runAndLogFailure("making room for the store's metadata", () -> enlargeMetadata(data));
        device.tryDirectIo();
        // The setup may have attached it for systemd's mount.
        device.detachWhenUnused();
    }

    /**
     * mkfs gives the metadata 8 MiB. If data takes the rest of the device before btrfs adds to that, writes crawl or fail
     * while most of the store is free. A balance moves the metadata to a block group of the usual size.
     */
    private static void enlargeMetadata(DataFolder data) {
        String usage = Subprocess.run("btrfs", "filesystem", "df", "--raw", data.store());
        if (usage.contains("Metadata, single: total=" + 8 * MIB + ",")) {
            Subprocess.runSlow("btrfs", "balance", "start", "-m", data.store());
        }
    }

    public static void unmount(DataFolder data) {
        if (Files.exists(data.loopFile()) && isMounted(data)) {
            LoopDevice.of(data.loopFile()).ifPresent(LoopDevice::detachWhenUnused);
            unmountWhenIdle(data);
        }
    }

    /** A request whose client is gone may still be reading the store, as one that measures checkpoints does. */
    private static void unmountWhenIdle(DataFolder data) {
        long start = System.nanoTime();
        while (true) {
            try {
                Subprocess.runSlow("umount", data.store());
                return;
            } catch (FirepitException e) {
                if (!e.getMessage().contains("target is busy") || System.nanoTime() - start > BUSY_WAIT.toNanos()) {
                    throw e;
                }
                LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
            }
        }
    }

    private static boolean isMounted(DataFolder data) {
        try {
            return Files.exists(data.store())
                    && !Files.getAttribute(data.store(), "unix:dev")
                            .equals(Files.getAttribute(data.root(), "unix:dev"));
        } catch (IOException e) {
            throw FirepitException.couldNot("look at " + data.store(), e);
        }
    }

    private static boolean isBtrfs(Path folder) {
        return Subprocess.run("stat", "--file-system", "--format=%T", folder).equals("btrfs");
    }

    /** Whether the loop file has a device, through any mount. */
    public static boolean isAttached(DataFolder data) {
        return LoopDevice.of(data.loopFile()).isPresent();
    }

    private static void resizeToLoopFile(DataFolder data, LoopDevice device) {
        device.updateCapacity();
        Subprocess.runSlow("btrfs", "filesystem", "resize", "max", data.store());
    }

    /** A folder of the store, made if missing. All are in one subvolume, so that hard links work between them. */
    public Path folder(String name) {
        try {
            return HostFiles.makePrivateFolder(data.store().resolve(name));
        } catch (IOException e) {
            throw FirepitException.couldNot("make the store's folder " + name, e);
        }
    }

    /** For each folder, the bytes that no file outside it shares, which deleting it would free. */
    public static List<Long> exclusiveBytes(List<Path> folders) {
        var argv = Stream.concat(Stream.of("btrfs", "filesystem", "du", "--summarize", "--raw"), folders.stream());
        List<Long> sizes = Subprocess.runSlow(argv.toArray())
                .lines()
                .filter(line -> line.matches("\\s*\\d+\\s+\\d+\\s.*"))
                .map(line -> Long.parseLong(line.strip().split("\\s+", -1)[1]))
                .toList();
        if (sizes.size() != folders.size()) {
            throw new FirepitException(HOST_FAULT, "`btrfs filesystem du` didn't measure every folder");
        }
        return sizes;
    }

    /** Whether less than half of a growth step is free, and the store can't grow. */
    public boolean isLow() {
        return growFor(0) < margins.step() / 2;
    }

    /** The free space that is kept for the sandboxes that exist. */
    public long floor() {
        return margins.floor();
    }

    /** Whether this much is free, or can be by growing. */
    public boolean hasFree(long bytes) {
        return makeFree(bytes) >= bytes;
    }

    /** Whether less than the floor is free, even after the store has grown as far as it can. */
    public boolean isBelowFloor() {
        return !hasFree(floor());
    }

    /** Refuses new work while the store is below its floor, or the catalog's disk is nearly full. */
    public void requireHeadroom() {
        if (data.root().toFile().getUsableSpace() < ReservedSpaceFile.MIN_FREE_BYTES) {
            throw new FirepitException(
                            STORE_FULL,
                            "the disk of %s, which holds the catalog, is nearly full; free space there"
                                    .formatted(data.root()))
                    .retryIn(Duration.ofSeconds(10));
        }
        if (isBelowFloor()) {
            throw new FirepitException(
                            STORE_FULL,
                            "the host has under %d MiB of disk free; delete sandboxes or checkpoints, or free space under %s"
                                    .formatted(floor() / MIB, data.root()))
                    .retryIn(Duration.ofSeconds(10));
        }
    }

    /** Returns the space that is free without growing the store. */
    public long freeBytes() {
        return free.bytes();
    }

    /** Returns the space that is free, or would be if the store grew as far as it can. */
    public long possibleFreeBytes() {
        return freeBytes() + possibleGrowth();
    }

    public long totalBytes() {
        return data.store().toFile().getTotalSpace();
    }

    /**
     * Reserves space for a capture that writes at most this many bytes. It may have to wait for other captures. A guest
     * that runs meanwhile can't be paused for filling the store, and would be ended instead, so its wait is given up first.
     */
    public StoreReservations.Reservation reserve(long bytes, boolean guestRuns) {
        return reservations.reserve(bytes, () -> {
            long free = freeBytes();
            if (guestRuns && free < floor() / 2 && !wouldGrow(free)) {
                throw full(floor(), free);
            }
        });
    }

    /** Makes sure that this many bytes can be written, by growing the store if necessary, or else throws. */
    public void ensureFree(long bytes) {
        long free = makeFree(reservations.reservedBytes() + bytes + floor());
        if (free < bytes) {
            throw full(bytes, free);
        }
    }

    private FirepitException full(long needed, long free) {
        return new FirepitException(
                STORE_FULL,
                "%d MiB of disk are needed and %d are free; delete sandboxes or checkpoints, or free space under %s"
                        .formatted(Math.ceilDiv(needed, MIB), free / MIB, data.root()));
    }

    /** Whether {@link #grow} would add to a store that has this many bytes free. It never waits. */
    public boolean wouldGrow(long freeBytes) {
        return freeBytes < margins.headroom() && possibleGrowth() > 0;
    }

    /** Grows the loop file, if there is one, to stay ahead of the writes of running guests. */
    public void grow() {
        if (loop.isPresent()) {
            growFor(0);
        }
    }

    /**
     * Returns the free bytes. It grows the store, or waits for a growth that is under way, only if they are too few.
     */
    private long makeFree(long bytes) {
        long free = freeBytes();
        return free >= bytes ? free : growFor(Math.max(0, bytes - floor()));
    }

    /**
     * Grows the loop file, as far as it can, until this many bytes are free beyond its headroom. Returns the free
     * bytes.
     */
    private long growFor(long bytes) {
        growLock.lock();
        try {
            long free = freeBytes();
            long missing = bytes + margins.headroom() - free;
            long growth = missing <= 0 ? 0 : Math.min(Math.max(missing, margins.step()), possibleGrowth());
            if (growth == 0) {
                return free;
            }
            HostFiles.preallocate(data.loopFile(), Files.size(data.loopFile()) + growth / MIB * MIB);
            resizeToLoopFile(data, loop.orElseThrow());
            return freeBytes();
        } catch (IOException e) {
            throw FirepitException.couldNot("grow the store", e);
        } finally {
            growLock.unlock();
        }
    }

    /**
     * Returns how much the disk and the settings allow the loop file to grow, or 0 if that is too little to be
     * worthwhile.
     */
    private long possibleGrowth() {
        if (loop.isEmpty()) {
            return 0;
        }
        long spare = Math.min(
                data.root().toFile().getUsableSpace() - CATALOG_RESERVE_BYTES,
                margins.maxLength() - data.loopFile().toFile().length());
        return spare >= MIN_GROWTH_BYTES ? spare : 0;
    }
}
