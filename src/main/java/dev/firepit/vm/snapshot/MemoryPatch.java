package dev.firepit.vm.snapshot;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A VMM's copy of a guest's dirty pages.
 *
 * @param ranges where in the memory they belong
 * @param packed whether they lie back to back in the file, rather than each at its own offset
 */
public record MemoryPatch(Path file, List<ByteRange> ranges, boolean packed) {

    private static final int BUFFER_BYTES = 256 * 1024;

    /** A reflink has a fixed cost, so a shorter range is quicker to copy. */
    private static final long MIN_SHARED_BYTES = 1 << 20;

    /** Takes a run of pages that differ from the previous image. */
    private interface ChangedPages {
        void accept(long offset, ByteBuffer pages) throws IOException;
    }

    public static MemoryPatch ofSparse(Path file) throws IOException {
        return new MemoryPatch(file, HostFiles.dataRanges(file), false);
    }

    public long bytes() {
        return ranges.stream().mapToLong(ByteRange::length).sum();
    }

    /**
     * Writes to a reflink of the previous image, and returns the ranges that changed. A page that is dirty but the
     * same is not written, and so stays shared.
     */
    List<ByteRange> apply(Path previous, Path image) throws IOException {
        return apply(previous, image, false);
    }

    /**
     * Like {@link #apply}, but reflinks each long range that has changed almost entirely, so that it is written to the
     * disk only once. Those pages are then not in the image's page cache.
     */
    List<ByteRange> applySharingBlocks(Path previous, Path image) throws IOException {
        // In a packed file one extent spans many ranges, and btrfs keeps all of an extent while any part is in use.
        return apply(previous, image, !packed);
    }

    private List<ByteRange> apply(Path previous, Path image, boolean share) throws IOException {
        var changed = new ArrayList<ByteRange>();
        // The old pages are read from the previous image, whose inode has them cached; the reflink's has none.
        try (var source = FileChannel.open(file, READ);
                var before = FileChannel.open(previous, READ);
                var target = FileChannel.open(image, WRITE)) {
            var comparison = new Comparison(source, before);
            long done = 0;
            for (ByteRange range : ranges) {
                List<ByteRange> runs = share ? comparison.runsIfWorthSharing(range) : List.of();
                if (runs.isEmpty()) {
                    comparison.forEachRun(range, packed ? done : range.offset(), (offset, pages) -> {
                        ByteRange.append(changed, offset, pages.remaining());
                        HostFiles.writeFully(target, pages, offset);
                    });
                } else {
                    HostFiles.reflinkRange(file, image, range);
                    runs.forEach(run -> ByteRange.append(changed, run.offset(), run.length()));
                }
                done += range.length();
            }
        }
        return changed;
    }

    /** Compares the patch with the previous image. */
    private static final class Comparison {
        private final FileChannel source;
        private final FileChannel before;
        private final ByteBuffer fresh = ByteBuffer.allocate(BUFFER_BYTES);
        private final ByteBuffer old = ByteBuffer.allocate(BUFFER_BYTES);

        Comparison(FileChannel source, FileChannel before) {
            this.source = source;
            this.before = before;
        }

        /** Returns the changed runs of a long range if they make up seven eighths of it, and otherwise none. */
        List<ByteRange> runsIfWorthSharing(ByteRange range) throws IOException {
            var runs = new ArrayList<ByteRange>();
            if (range.length() >= MIN_SHARED_BYTES) {
                forEachRun(range, range.offset(), (offset, pages) -> ByteRange.append(runs, offset, pages.remaining()));
            }
            return runs.stream().mapToLong(ByteRange::length).sum() >= range.length() / 8 * 7 ? runs : List.of();
        }

        void forEachRun(ByteRange range, long sourceOffset, ChangedPages step) throws IOException {
            for (long at = range.offset(); at < range.end(); at += BUFFER_BYTES) {
                int length = (int) Math.min(BUFFER_BYTES, range.end() - at);
                HostFiles.readFully(source, fresh.clear().limit(length), sourceOffset + at - range.offset());
                HostFiles.readFully(before, old.clear().limit(length), at);
                for (ByteRange run : ByteRange.ofDifferingPages(fresh.array(), old.array(), length)) {
                    step.accept(
                            at + run.offset(), ByteBuffer.wrap(fresh.array(), (int) run.offset(), (int) run.length()));
                }
            }
        }
    }
}
