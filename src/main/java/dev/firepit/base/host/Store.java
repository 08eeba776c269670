package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.STORE_FULL;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/** The btrfs folder for snapshots and disks: part of the data folder if that is on btrfs, else a loop file there. */
public final class Store {
    private static final long MIB = 1 << 20;
    private static final long MIN_GROWTH_BYTES = 256 * MIB;

    /**
     * The space that is left free on the disk that holds the loop file, so that the catalog can record a delete when
     * the store is full.
     */
    private static final long CATALOG_RESERVE_BYTES = 256 * MIB;

    private final DataFolder data;
    private final long step;
    private final long maxBytes;
    private final FreeSpace free;
    private final boolean usesLoopFile;
    private final long floor;
    private final ReentrantLock growLock = new ReentrantLock();

    private Store(DataFolder data, long step, long maxBytes, long floor) throws IOException {
        this.floor = floor;
        this.maxBytes = maxBytes;
        this.data = data;
        this.step = step;
        this.free = new FreeSpace(data.store());
        this.usesLoopFile = Files.exists(data.loopFile());
    }

    public static Store open(Settings settings) {
        var data = DataFolder.of(settings);
        long step = settings.store().stepMib() * MIB;
        long largest = settings.store().maxMib() * MIB;
        try {
            create(settings);
            mountIfPresent(data);
            if (Files.exists(data.loopFile())) {
                tuneLoop(data);
            }
            return new Store(
                    data,
                    step,
                    largest == 0 ? Long.MAX_VALUE : largest,
                    settings.store().floorMib() * MIB);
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
                format(data, settings.store().stepMib() * MIB);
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
        // mount reuses the file's loop device if running VMs or a backup still hold it.
        Subprocess.runSlow("mount", "-t", "btrfs", "-o", "loop,noatime,nodiscard", data.loopFile(), at);
    }

    private static void tuneLoop(DataFolder data) {
        try {
            // A loop file that was copied may have holes.
            HostFiles.preallocate(data.loopFile(), Files.size(data.loopFile()));
        } catch (IOException e) {
            // The disk is full, and only a server that is up can make room.
        }
        // A crash may have interrupted an earlier resize.
        resizeToLoopFile(data);
        try {
            Subprocess.run("losetup", "--direct-io=on", device(data));
        } catch (FirepitException e) {
            // Some filesystems have no direct I/O; the store's pages are then cached twice.
        }
    }

    public static void unmount(DataFolder data) {
        if (Files.exists(data.loopFile()) && isMounted(data)) {
            Subprocess.runSlow("umount", data.store());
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
        return !device(data).isEmpty();
    }

    private static String device(DataFolder data) {
        return Subprocess.run("losetup", "--noheadings", "--output", "NAME", "--associated", data.loopFile());
    }

    private static void resizeToLoopFile(DataFolder data) {
        Subprocess.run("losetup", "--set-capacity", device(data));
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
        return grow(0) < step / 2;
    }

    /** The free space that is kept for the sandboxes that exist. */
    public long floor() {
        return floor;
    }

    /** Whether this much is free, or can be by growing. */
    public boolean hasFree(long bytes) {
        return freeBytes() >= bytes || grow(bytes) >= bytes;
    }

    /** Whether less than the floor is free, even after the store has grown as far as it can. */
    public boolean isBelowFloor() {
        return !hasFree(floor);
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
                                    .formatted(floor / MIB, data.root()))
                    .retryIn(Duration.ofSeconds(10));
        }
    }

    /** Returns the space that is free without growing the store. */
    public long freeBytes() {
        return free.bytes();
    }

    public long totalBytes() {
        return data.store().toFile().getTotalSpace();
    }

    /** Makes sure that this many bytes can be written, by growing the store if necessary, or else throws. */
    public void ensureFree(long bytes) {
        long free = grow(bytes);
        if (free < bytes) {
            throw new FirepitException(
                    STORE_FULL,
                    "%d MiB of disk are needed and %d are free; delete sandboxes or checkpoints, or free space under %s"
                            .formatted(Math.ceilDiv(bytes, MIB), free / MIB, data.root()));
        }
    }

    /**
     * Grows the loop file, as far as the disk under it allows, until this many bytes are free, plus one step for the
     * writes of running guests. Returns the free bytes.
     */
    public long grow(long bytes) {
        growLock.lock();
        try {
            long missing = bytes + step - freeBytes();
            if (usesLoopFile && missing > 0) {
                long spare = Math.min(
                        data.root().toFile().getUsableSpace() - CATALOG_RESERVE_BYTES,
                        maxBytes - Files.size(data.loopFile()));
                long growth = Math.min(Math.max(missing, step), spare) / MIB * MIB;
                if (growth >= Math.min(MIN_GROWTH_BYTES, step)) {
                    HostFiles.preallocate(data.loopFile(), Files.size(data.loopFile()) + growth);
                    resizeToLoopFile(data);
                }
            }
            return freeBytes();
        } catch (IOException e) {
            throw FirepitException.couldNot("grow the store", e);
        } finally {
            growLock.unlock();
        }
    }
}
