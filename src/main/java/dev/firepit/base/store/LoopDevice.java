package dev.firepit.base.store;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Subprocess;
import java.nio.file.Path;
import java.util.Optional;

/** The block device through which the store's loop file is mounted. */
public record LoopDevice(Path path) {
    /** The size of btrfs's blocks, and the largest sector that drives have. */
    private static final int LARGE_SECTOR_BYTES = 4096;

    /** Where btrfs's superblock is, in sectors of 512 bytes. Unlike the start of the file, it is always written. */
    private static final int SUPERBLOCK_SECTOR = 128;

    /** Finds the file's device, through any mount. */
    public static Optional<LoopDevice> of(Path file) {
        return Subprocess.run("losetup", "--noheadings", "--output", "NAME", "--associated", file)
                .lines()
                .findFirst()
                .map(name -> new LoopDevice(Path.of(name.strip())));
    }

    /**
     * Attaches the file with large sectors if its drive has them, and {@code mount} then reuses that device. A device
     * that {@code mount} makes itself has small sectors, which rule out direct I/O on such a drive and can't be changed
     * while it is mounted. Returns whether it attached the file.
     */
    public static boolean attachIfSectorsAreLarge(Path file) {
        if (allowsSmallDirectReads(file) || of(file).isPresent()) {
            return false;
        }
        Subprocess.run("losetup", "--find", "--nooverlap", "--sector-size", LARGE_SECTOR_BYTES, file);
        return true;
    }

    private static boolean allowsSmallDirectReads(Path file) {
        try {
            Subprocess.run(
                    "dd",
                    "if=" + file,
                    "of=/dev/null",
                    "iflag=direct",
                    "bs=512",
                    "count=1",
                    "skip=" + SUPERBLOCK_SECTOR);
            return true;
        } catch (FirepitException e) {
            return false;
        }
    }

    /** Has the kernel detach the device once nothing uses it, as it does with those that {@code mount} makes. */
    void detachWhenUnused() {
        if (attribute("autoclear").equals("0")) {
            Subprocess.run("losetup", "--detach", path);
        }
    }

    void tryDirectIo() {
        try {
            Subprocess.run("losetup", "--direct-io=on", path);
        } catch (FirepitException e) {
            // The store is opened before the server's log is.
            System.err.println(
                    "firepit: the store has no direct I/O, so its pages are cached twice: " + e.getMessage());
        }
    }

    /** Makes the device as long as its file is now. */
    void updateCapacity() {
        Subprocess.run("losetup", "--set-capacity", path);
    }

    private String attribute(String name) {
        return HostInfo.read("/sys/block/%s/loop/%s".formatted(path.getFileName(), name));
    }
}
