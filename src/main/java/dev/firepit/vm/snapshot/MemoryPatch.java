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
        var changed = new ArrayList<ByteRange>();
        var fresh = ByteBuffer.allocate(BUFFER_BYTES);
        var old = ByteBuffer.allocate(BUFFER_BYTES);
        // The old pages are read from the previous image, whose inode has them cached; the reflink's has none.
        try (var source = FileChannel.open(file, READ);
                var before = FileChannel.open(previous, READ);
                var target = FileChannel.open(image, WRITE)) {
            long done = 0;
            for (ByteRange range : ranges) {
                for (long at = range.offset(); at < range.end(); at += BUFFER_BYTES) {
                    int length = (int) Math.min(BUFFER_BYTES, range.end() - at);
                    HostFiles.readFully(source, fresh.clear().limit(length), packed ? done : at);
                    done += length;
                    HostFiles.readFully(before, old.clear().limit(length), at);
                    for (ByteRange run : ByteRange.ofDifferingPages(fresh.array(), old.array(), length)) {
                        var bytes = ByteBuffer.wrap(fresh.array(), (int) run.offset(), (int) run.length());
                        HostFiles.writeFully(target, bytes, at + run.offset());
                        ByteRange.append(changed, at + run.offset(), run.length());
                    }
                }
            }
        }
        return changed;
    }
}
