package dev.firepit.snapshot;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.firepit.host.ByteRange;
import dev.firepit.host.HostFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Applies a VMM's sparse copy of dirty pages to a reflink of the previous memory image. A page that is dirty but the
 * same is not written, and so stays shared.
 */
final class MemoryPatch {
    private static final int PAGE = 4096;
    private static final int BUFFER = 256 * 1024;

    private MemoryPatch() {}

    /** Returns the ranges that changed. */
    static List<ByteRange> apply(Path patch, Path previous, Path image) throws IOException {
        var changed = new ArrayList<ByteRange>();
        var fresh = ByteBuffer.allocate(BUFFER);
        var old = ByteBuffer.allocate(BUFFER);
        // The old pages are read from the previous image, whose inode has them cached; the reflink's has none.
        try (var source = FileChannel.open(patch, READ);
                var before = FileChannel.open(previous, READ);
                var target = FileChannel.open(image, WRITE)) {
            for (ByteRange range : HostFiles.dataRanges(patch)) {
                for (long at = range.offset(); at < range.end(); at += BUFFER) {
                    int length = (int) Math.min(BUFFER, range.end() - at);
                    HostFiles.readFully(source, fresh.clear().limit(length), at);
                    HostFiles.readFully(before, old.clear().limit(length), at);
                    for (ByteRange run : differences(fresh.array(), old.array(), length)) {
                        var bytes = ByteBuffer.wrap(fresh.array(), (int) run.offset(), (int) run.length());
                        HostFiles.writeFully(target, bytes, at + run.offset());
                        ByteRange.append(changed, at + run.offset(), run.length());
                    }
                }
            }
        }
        return changed;
    }

    private static List<ByteRange> differences(byte[] fresh, byte[] old, int length) {
        var runs = new ArrayList<ByteRange>();
        for (int from = 0; from < length; from += PAGE) {
            int to = Math.min(from + PAGE, length);
            if (!Arrays.equals(fresh, from, to, old, from, to)) {
                ByteRange.append(runs, from, to - from);
            }
        }
        return runs;
    }
}
