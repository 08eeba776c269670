package dev.firepit.vm.machine;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.FileExtents;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * Two ext4 images in one file, compared by their raw blocks. Blocks that btrfs stores once for both are the same
 * without being read, and any others are read. It is for one thread.
 */
public final class ImagePair implements AutoCloseable {
    private static final int BUFFER_BYTES = 128 << 10;

    private final ByteBuffer left = ByteBuffer.allocate(BUFFER_BYTES);
    private final ByteBuffer right = ByteBuffer.allocate(BUFFER_BYTES);
    private final ByteRange before;
    private final ByteRange after;
    private final long deadline;
    private final FileExtents extents;
    private final FileChannel file;
    private final Optional<Ext4Comparison> comparison;

    ImagePair(Path path, ByteRange before, ByteRange after, Duration allowed) throws IOException {
        this.before = before;
        this.after = after;
        deadline = System.nanoTime() + allowed.toNanos();
        extents = FileExtents.of(path);
        file = FileChannel.open(path);
        try {
            comparison = Ext4Comparison.of(
                    (into, offset) -> HostFiles.readFully(file, into, before.offset() + offset),
                    (into, offset) -> HostFiles.readFully(file, into, after.offset() + offset),
                    Math.min(before.length(), after.length()),
                    this::isSame);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Whether this inode, and all that is under it, is sure to be the same in both images. */
    public boolean isUnchanged(long inode) {
        try {
            return comparison.isPresent() && comparison.get().isUnchanged(inode);
        } catch (IOException e) {
            throw FirepitException.couldNot("compare the disks", e);
        }
    }

    private boolean isSame(ByteRange range) throws IOException {
        long at = range.offset();
        while (at < range.end()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            long length = extents.sharedLength(before.offset() + at, after.offset() + at);
            if (length == 0) {
                length = Math.min(BUFFER_BYTES, range.end() - at);
                HostFiles.readFully(file, left.clear().limit((int) length), before.offset() + at);
                HostFiles.readFully(file, right.clear().limit((int) length), after.offset() + at);
                if (left.flip().mismatch(right.flip()) >= 0) {
                    return false;
                }
            }
            at += length;
        }
        return true;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
