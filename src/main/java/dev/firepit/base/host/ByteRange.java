package dev.firepit.base.host;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A range of bytes in a file. */
public record ByteRange(long offset, long length) {
    private static final int PAGE = 4096;

    /** Adds a range to an ascending list, joining it to the last one where they touch. */
    public static void append(List<ByteRange> ranges, long offset, long length) {
        if (!ranges.isEmpty() && ranges.getLast().end() == offset) {
            ByteRange last = ranges.removeLast();
            ranges.add(new ByteRange(last.offset, last.length + length));
        } else {
            ranges.add(new ByteRange(offset, length));
        }
    }

    public static List<ByteRange> ofDifferingPages(byte[] fresh, byte[] old, int length) {
        var runs = new ArrayList<ByteRange>();
        for (int from = 0; from < length; from += PAGE) {
            int to = Math.min(from + PAGE, length);
            if (!Arrays.equals(fresh, from, to, old, from, to)) {
                append(runs, from, to - from);
            }
        }
        return runs;
    }

    public long end() {
        return offset + length;
    }

    /** Encodes ranges as pairs of big-endian 64-bit offset and length. */
    public static byte[] encode(List<ByteRange> ranges) {
        var bytes = ByteBuffer.allocate(ranges.size() * 2 * Long.BYTES);
        ranges.forEach(range -> bytes.putLong(range.offset).putLong(range.length));
        return bytes.array();
    }

    /** Decodes ranges, and skips those that don't lie within a file of this length. */
    public static List<ByteRange> decode(byte[] encoded, long fileLength) {
        var ranges = new ArrayList<ByteRange>();
        for (var bytes = ByteBuffer.wrap(encoded); bytes.remaining() >= 2 * Long.BYTES; ) {
            var range = new ByteRange(bytes.getLong(), bytes.getLong());
            if (range.offset >= 0 && range.length > 0 && range.length <= fileLength - range.offset) {
                ranges.add(range);
            }
        }
        return ranges;
    }
}
