package dev.firepit.volume.nfs;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.ServedFiles;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Records which sandboxes have locked each file of a volume. A lock ends with its VM or with the server, and this
 * decides whether the guest may have it back: only if nobody has held a lock that conflicts with it in between. It is a
 * file, so that it survives a restart, and so that hosts with a shared filesystem share it.
 *
 * <p>The file is a hash table of fixed size. An entry that is pushed out only makes a reclaim fail.
 */
final class LockHistory implements AutoCloseable {
    private static final int BUCKETS = 4096;
    private static final int ENTRIES_PER_BUCKET = 16;
    private static final int BUCKET_BYTES = ENTRIES_PER_BUCKET * 2 * Long.BYTES;

    private record Holder(long inode, long sandbox) {}

    private final StateFile file;

    LockHistory(Path path) {
        file = new StateFile(path);
    }

    /** An exclusive lock ends every other sandbox's claim to the file. */
    synchronized void record(long inode, long sandbox, boolean exclusive) throws ErrnoException {
        var holder = new Holder(inode, sandbox);
        update(inode, holders -> {
            holders.removeIf(other -> exclusive && other.inode == inode && other.sandbox != sandbox);
            if (!holders.contains(holder)) {
                holders.addFirst(holder);
            }
        });
    }

    synchronized boolean mayReclaim(long inode, long sandbox, boolean exclusive) throws ErrnoException {
        List<Holder> holders = update(inode, _ -> {});
        return holders.contains(new Holder(inode, sandbox))
                && !(exclusive && holders.stream().anyMatch(other -> other.inode == inode && other.sandbox != sandbox));
    }

    /** The bucket is locked against other hosts, which also makes a network filesystem drop its cache of it. */
    private List<Holder> update(long inode, Consumer<List<Holder>> change) throws ErrnoException {
        var bucket = new ByteRange((long) Math.floorMod(Long.hashCode(inode), BUCKETS) * BUCKET_BYTES, BUCKET_BYTES);
        ConfinedFile table = file.open();
        ServedFiles.awaitLock(table, bucket);
        try {
            var bytes = ByteBuffer.allocate(BUCKET_BYTES);
            var _ = table.read(bytes, bucket.offset());
            bytes.clear();
            var holders = new ArrayList<Holder>();
            while (bytes.hasRemaining()) {
                holders.add(new Holder(bytes.getLong(), bytes.getLong()));
            }
            holders.removeIf(holder -> holder.inode == 0);
            var changed = new ArrayList<>(holders);
            change.accept(changed);
            if (!changed.equals(holders)) {
                var written = ByteBuffer.allocate(BUCKET_BYTES);
                changed.stream()
                        .limit(ENTRIES_PER_BUCKET)
                        .forEach(holder -> written.putLong(holder.inode).putLong(holder.sandbox));
                table.write(written.clear(), bucket.offset());
            }
            return changed;
        } finally {
            ServedFiles.unlock(table, bucket);
        }
    }

    @Override
    public void close() {
        file.close();
    }
}
