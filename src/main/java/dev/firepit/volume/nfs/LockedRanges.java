package dev.firepit.volume.nfs;

import dev.firepit.base.host.ByteRange;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** The ranges that one descriptor has locked. Neighbours aren't joined, so the kernel never has more than these. */
final class LockedRanges {
    /** The last byte of each range, by its first. */
    private final NavigableMap<Long, Long> ranges = new TreeMap<>();

    int count() {
        return ranges.size();
    }

    /** Whether unlocking this would leave two ranges in place of one. */
    boolean wouldSplit(ByteRange range) {
        Map.Entry<Long, Long> around = ranges.lowerEntry(range.offset());
        return around != null && around.getValue() > lastOf(range);
    }

    void add(ByteRange range) {
        remove(range);
        ranges.put(range.offset(), lastOf(range));
    }

    void remove(ByteRange range) {
        long last = lastOf(range);
        if (last < Long.MAX_VALUE) {
            splitAt(last + 1);
        }
        splitAt(range.offset());
        ranges.subMap(range.offset(), true, last, true).clear();
    }

    private void splitAt(long offset) {
        Map.Entry<Long, Long> around = ranges.lowerEntry(offset);
        if (around != null && around.getValue() >= offset) {
            ranges.put(offset, around.getValue());
            ranges.put(around.getKey(), offset - 1);
        }
    }

    private static long lastOf(ByteRange range) {
        return range.length() == 0 ? Long.MAX_VALUE : range.end() - 1;
    }
}
