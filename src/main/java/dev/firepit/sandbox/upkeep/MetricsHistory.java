package dev.firepit.sandbox.upkeep;

import dev.firepit.sandbox.upkeep.MetricsSampler.Reading;
import dev.firepit.vm.agent.GuestStats;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One sandbox's latest readings. Kept as objects, those of thousands of sandboxes would be most of the heap, and would
 * lengthen every full garbage collection. So all but the last are kept in one array, as the differences between one
 * reading and the next, each in as few bytes as it needs.
 */
final class MetricsHistory {
    static final int MAX_READINGS = 720;

    private static final int FIELDS = 8;
    private static final int MAX_BYTES_PER_READING = FIELDS * 10;

    /** From its position to its limit, the differences that lead from {@code beforeOldest} to {@code newestPacked}. */
    private ByteBuffer packed = ByteBuffer.allocate(0);

    private final long[] beforeOldest = new long[FIELDS];
    private long[] newestPacked = new long[FIELDS];
    private int packedCount;
    private @Nullable Reading last;

    /** A reading from the same second as the last one replaces it. */
    synchronized void add(Reading reading) {
        if (last != null && !last.time().equals(reading.time())) {
            pack(fieldsOf(last));
        }
        last = reading;
    }

    /** Oldest first. */
    synchronized List<Reading> all() {
        var readings = new ArrayList<Reading>();
        long[] fields = beforeOldest.clone();
        for (ByteBuffer rest = packed.duplicate(); rest.hasRemaining(); ) {
            advance(fields, rest);
            readings.add(readingOf(fields));
        }
        if (last != null) {
            readings.add(last);
        }
        return readings;
    }

    synchronized int heldBytes() {
        return packed.capacity();
    }

    private void pack(long[] fields) {
        if (packedCount == MAX_READINGS - 1) {
            advance(beforeOldest, packed);
        } else {
            packedCount++;
        }
        if (packed.capacity() - packed.limit() < MAX_BYTES_PER_READING) {
            // Move within the same array if that leaves enough room, so that a full history makes no garbage.
            int needed = packed.remaining() + MAX_BYTES_PER_READING;
            packed = needed + needed / 8 <= packed.capacity()
                    ? packed.compact().flip()
                    : ByteBuffer.allocate(needed + needed / 4).put(packed).flip();
        }
        for (int i = 0; i < FIELDS; i++) {
            append(fields[i] - newestPacked[i]);
        }
        newestPacked = fields;
    }

    /** Writes a zigzag varint, as Protocol Buffers does: the sign in the lowest bit, and seven bits in each byte. */
    private void append(long difference) {
        long rest = (difference << 1) ^ (difference >> 63);
        do {
            int end = packed.limit();
            packed.limit(end + 1).put(end, (byte) (rest >>> 7 == 0 ? rest : rest | 0x80));
            rest >>>= 7;
        } while (rest != 0);
    }

    private static void advance(long[] fields, ByteBuffer differences) {
        for (int i = 0; i < FIELDS; i++) {
            long zigzag = 0;
            byte next = -1;
            for (int shift = 0; next < 0; shift += 7) {
                next = differences.get();
                zigzag |= (next & 0x7fL) << shift;
            }
            fields[i] += (zigzag >>> 1) ^ -(zigzag & 1);
        }
    }

    private static long[] fieldsOf(Reading reading) {
        GuestStats guest = reading.guest();
        return new long[] {
            reading.time().getEpochSecond(),
            Math.round(reading.cpuPercent() * 100),
            guest.busyCpuTicks(),
            guest.memoryUsedBytes(),
            guest.memoryTotalBytes(),
            guest.diskUsedBytes(),
            guest.diskTotalBytes(),
            guest.memoryCachedBytes()
        };
    }

    private static Reading readingOf(long[] fields) {
        return new Reading(
                Instant.ofEpochSecond(fields[0]),
                fields[1] / 100.0,
                new GuestStats(fields[2], fields[3], fields[4], fields[5], fields[6], fields[7]));
    }
}
