package dev.firepit.volume;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.TreeWalker;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Copies a volume file by file, on a filesystem that has no snapshots. The filesystem copies the bytes itself, so it
 * shares the blocks or keeps them off the network where it can.
 */
public final class TreeCopier {
    private static final long STEP_BYTES = 64 << 20;

    /** Ends the copy by throwing, if it may not grow to this size. */
    public interface Limit {
        void check(long usedBytes) throws ErrnoException;
    }

    /** Ends the copy of a file by throwing. */
    public interface BeforeStep {
        void run() throws ErrnoException;
    }

    private final TreeBuilder builder;
    private final Limit limit;
    private long used;

    private TreeCopier(TreeBuilder builder, Limit limit) {
        this.builder = builder;
        this.limit = limit;
    }

    /** Fills a new volume's folder, waits until that is on the disk, and returns what the copy uses. */
    public static long copy(ConfinedFile source, ConfinedFile folder, Limit limit) throws IOException {
        try (var builder = new TreeBuilder(folder)) {
            var copier = new TreeCopier(builder, limit);
            TreeWalker.walk(source, copier.visitor(source.status()));
            folder.syncFilesystem();
            return copier.used;
        }
    }

    private TreeWalker.Visitor visitor(FileStatus folder) {
        return new TreeWalker.Visitor() {
            @Override
            public TreeWalker.@Nullable Visitor visit(FileName name, ConfinedFile file, FileStatus status)
                    throws IOException {
                used += VolumeSpace.NAME_BYTES;
                limit.check(used);
                if (status.isFolder()) {
                    return builder.enter(name) ? visitor(status) : null;
                }
                if (!builder.addLink(name, status)) {
                    used += VolumeSpace.contentBytes(status);
                    add(name, file, status);
                }
                return null;
            }

            @Override
            public void finish() throws IOException {
                builder.leave(folder);
            }
        };
    }

    private void add(FileName name, ConfinedFile file, FileStatus status) throws IOException {
        if (status.isRegular()) {
            try (var source = TreeWalker.unlessMissing(() -> file.open(false))) {
                if (source != null) {
                    builder.addFile(
                            name, status, target -> copyData(source, target, status.size(), () -> limit.check(used)));
                }
            }
        } else {
            builder.addOther(name, status, status.isSymlink() ? file.readSymlink() : new byte[0]);
        }
    }

    /** Copies a file's data and leaves its holes. It stops at this length, however a guest extends the file meanwhile. */
    public static void copyData(ConfinedFile source, ConfinedFile target, long length, BeforeStep check)
            throws IOException {
        for (long at = 0; at < length; ) {
            ByteRange data = source.nextData(at);
            long count = Math.min(STEP_BYTES, Math.min(data.end(), length) - data.offset());
            check.run();
            long copied = count <= 0 ? 0 : copyRange(source, target, new ByteRange(data.offset(), count));
            if (copied == 0) {
                return;
            }
            at = data.offset() + copied;
        }
    }

    private static long copyRange(ConfinedFile source, ConfinedFile target, ByteRange range) throws ErrnoException {
        try {
            return source.copyTo(target, range);
        } catch (ErrnoException e) {
            VolumeFolders.requireUnsupported(e);
            var bytes = ByteBuffer.allocate((int) Math.min(range.length(), 128 << 10));
            int count = source.read(bytes, range.offset());
            target.write(bytes.flip(), range.offset());
            return count;
        }
    }
}
