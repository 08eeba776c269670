package dev.firepit.vm.machine;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.SparseFile;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.jboss.logging.Logger;

/**
 * The result of one pass over a disk image, looking for blocks that its filesystem has freed but the host still stores.
 * A pass that fails or runs out of time reports what it found until then, so a damaged guest disk never fails an
 * operation.
 *
 * @param storedBytes what the image stores where the bitmaps say that it is free
 * @param doubtfulBytes the same for the block groups whose bitmaps can't be trusted, which are never punched
 * @param freeBytes all that the bitmaps say is free
 * @param complete whether the pass reached every block that may hold a deleted file's content
 */
record FreedBlocks(long storedBytes, long doubtfulBytes, long freeBytes, boolean complete) {
    private static final Logger LOG = Logger.getLogger(FreedBlocks.class);

    /**
     * Measures without changing the image. Unless the filesystem is frozen or has just been synced, its bitmaps are out
     * of date.
     */
    static FreedBlocks find(Path disk, long diskBytes, Duration allowed) {
        return new Pass(disk, diskBytes, allowed, false).await();
    }

    /**
     * Punches the freed blocks out of the image if the filesystem is clean. Nothing may write to the image meanwhile.
     */
    static FreedBlocks punch(Path disk, long diskBytes, Duration allowed) {
        return new Pass(disk, diskBytes, allowed, true).await();
    }

    private static final class Pass {
        private final Path disk;
        private final long diskBytes;
        private final long deadline;
        private final boolean punching;
        private long stored;
        private long doubtful;
        private long free;
        private boolean complete;

        Pass(Path disk, long diskBytes, Duration allowed, boolean punching) {
            this.disk = disk;
            this.diskBytes = diskBytes;
            this.deadline = System.nanoTime() + allowed.toNanos();
            this.punching = punching;
        }

        /**
         * Runs the pass on a platform thread, because its system calls block. The wait ignores interrupts, so the
         * caller can't resume the VM before the last hole has been punched.
         */
        FreedBlocks await() {
            CompletableFuture.runAsync(this::run, Thread.ofPlatform().daemon()::start)
                    .join();
            return new FreedBlocks(stored, doubtful, free, complete);
        }

        private void run() {
            try (var channel = FileChannel.open(disk);
                    var file = new SparseFile(disk)) {
                var bitmaps = new Ext4Bitmaps((into, offset) -> HostFiles.readFully(channel, into, offset), diskBytes);
                if (punching && !bitmaps.isClean()) {
                    return;
                }
                // Start at a random group, so that passes which run out of time eventually reach every group.
                int first = ThreadLocalRandom.current().nextInt(bitmaps.groups());
                boolean trusted = true;
                for (int done = 0; done < bitmaps.groups() && hasTime(); done++) {
                    Ext4Bitmaps.Group group = bitmaps.group((first + done) % bitmaps.groups());
                    trusted &= group.exact() || group.unused();
                    visit(group, file);
                }
                complete = trusted && hasTime();
            } catch (IOException e) {
                // Logged at debug level, because a guest could flood the log with warnings.
                LOG.debugf("couldn't trim %s: %s", disk, e.getMessage());
            }
        }

        private void visit(Ext4Bitmaps.Group group, SparseFile file) throws IOException {
            free += group.freeBytes();
            for (ByteRange range : group.free()) {
                if (!hasTime()) {
                    return;
                }
                long bytes = file.dataBytes(range);
                if (!group.exact()) {
                    doubtful += bytes;
                } else if (bytes > 0) {
                    if (punching) {
                        file.punch(range);
                    }
                    stored += bytes;
                }
            }
        }

        private boolean hasTime() {
            return System.nanoTime() - deadline < 0;
        }
    }
}
