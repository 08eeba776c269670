package dev.firepit.host;

import java.util.List;

/** A stretch of a file. */
public record ByteRange(long offset, long length) {
    /** Adds a range to an ascending list, joining it to the last one where they touch. */
    public static void append(List<ByteRange> ranges, long offset, long length) {
        if (!ranges.isEmpty() && ranges.getLast().end() == offset) {
            ByteRange last = ranges.removeLast();
            ranges.add(new ByteRange(last.offset, last.length + length));
        } else {
            ranges.add(new ByteRange(offset, length));
        }
    }

    public long end() {
        return offset + length;
    }
}
