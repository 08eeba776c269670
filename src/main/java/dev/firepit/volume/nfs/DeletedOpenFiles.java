package dev.firepit.volume.nfs;

import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import dev.firepit.volume.VolumeSpace;
import java.util.HashMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Counts a volume's files that are deleted but still open. They have no name by which the volume's use could include
 * them, so without this a guest could fill the disk with them.
 */
final class DeletedOpenFiles {
    /** They are counted again after the volume has grown by this much, and whenever they are in the way. */
    private static final long RECOUNT_BYTES = 16 << 20;

    private final Set<OpenFiles.State> open = ConcurrentHashMap.newKeySet();
    private long bytes;
    private long grownSinceCount;

    void noteOpen(OpenFiles.State state) {
        open.add(state);
    }

    void noteClosed(OpenFiles.State state) {
        open.remove(state);
    }

    synchronized void requireRoom(ExportSource volume, long growth) throws ErrnoException {
        grownSinceCount += growth;
        if (grownSinceCount >= RECOUNT_BYTES || leaveNoRoom(volume, growth)) {
            grownSinceCount = 0;
            bytes = count();
            if (leaveNoRoom(volume, growth)) {
                throw new ErrnoException(ErrnoException.ENOSPC);
            }
        }
    }

    private boolean leaveNoRoom(ExportSource volume, long growth) {
        return bytes > 0 && growth > 0 && volume.capacity().freeBytes() - bytes < growth;
    }

    private long count() {
        var sizes = new HashMap<Long, Long>();
        for (OpenFiles.State state : open) {
            try {
                FileStatus status = state.file.status();
                if (status.links() == 0) {
                    sizes.put(status.inode(), VolumeSpace.contentBytes(status));
                }
            } catch (ErrnoException closed) {
                // It takes no space any more.
            }
        }
        return sizes.values().stream().mapToLong(Long::longValue).sum();
    }
}
