package dev.firepit.volume;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.ServedFiles;
import java.nio.ByteBuffer;

/**
 * Deals with the space that a file takes beyond its length. btrfs frees an extent only when no part of it is in use, so
 * a file that has been cut short or overwritten can keep any amount.
 */
public final class BtrfsExtents {
    private static final long MAX_EXTENT_BYTES = 128 << 20;
    private static final int COPY_BYTES = 128 << 10;

    private BtrfsExtents() {}

    /**
     * What a file keeps beyond twice its length. Ordinary overwrites, such as a database's, mostly stay below that.
     *
     * @param opened any open file or folder of the same volume, which must be on btrfs
     */
    static long excessBytes(ConfinedFile opened, FileStatus file) throws ErrnoException {
        if (!file.isRegular() || file.allocatedBytes() == 0) {
            return 0;
        }
        return Math.max(0, ServedFiles.btrfsUnreferencedBytes(opened, file.inode()) - VolumeSpace.contentBytes(file));
    }

    /** Writes what is left of a file anew, if that frees more than it writes. Nobody else may write to it meanwhile. */
    public static void trimAfterShrink(ConfinedFile file) throws ErrnoException {
        FileStatus status = file.status();
        if (status.size() == 0 || status.size() > MAX_EXTENT_BYTES || !ServedFiles.isOnBtrfs(file)) {
            return;
        }
        // Writes that are under way have no extents yet.
        file.sync();
        if (excessBytes(file, file.status()) == 0) {
            return;
        }
        var bytes = ByteBuffer.allocate(COPY_BYTES);
        for (ByteRange data = file.nextData(0); data.length() > 0; data = file.nextData(data.end())) {
            for (long at = data.offset(); at < data.end(); at += COPY_BYTES) {
                var _ = file.read(bytes.clear().limit((int) Math.min(COPY_BYTES, data.end() - at)), at);
                file.write(bytes.flip(), at);
            }
        }
    }
}
