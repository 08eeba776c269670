package dev.firepit.vm.chunk;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Subprocess;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where on its filesystem a file's data lies, which tells what two files share without reading either. */
public final class FileExtents {
    private static final long BLOCK = 4096;
    private static final long UNKNOWN = -1;
    private static final Pattern LINE =
            Pattern.compile(" *\\d+: *(\\d+)\\.\\. *\\d+: *(\\d+)\\.\\. *\\d+: *(\\d+):(?: *\\d+:)? *(\\S*)");

    /** Under any other flag, as for compressed or inline data, one address can stand for different bytes. */
    private static final Set<String> PLAIN_FLAGS = Set.of("", "shared", "last", "eof");

    private record Extent(long offset, long address, long length) {
        long end() {
            return offset + length;
        }
    }

    private final NavigableMap<Long, Extent> byOffset = new TreeMap<>();

    /** Makes an empty map, in which no location is known. */
    public FileExtents() {}

    /**
     * Reads the file's extents. If the filesystem doesn't report them, no location is known, which only makes callers
     * slower.
     */
    public static FileExtents of(Path file) {
        var extents = new FileExtents();
        String listing;
        try {
            listing = Subprocess.runSlow("filefrag", "-e", "-s", "-b" + BLOCK, file.toAbsolutePath());
        } catch (FirepitException e) {
            return extents;
        }
        for (String line :
                listing.lines().filter(line -> line.matches(" *\\d+:.*")).toList()) {
            Matcher parts = LINE.matcher(line);
            if (!parts.matches()) {
                // Discard them all, because an extent that was left out would be mistaken for a hole.
                return new FileExtents();
            }
            boolean plain = PLAIN_FLAGS.containsAll(List.of(parts.group(4).split(",", -1)));
            extents.add(
                    new Extent(bytes(parts.group(1)), plain ? bytes(parts.group(2)) : UNKNOWN, bytes(parts.group(3))));
        }
        return extents;
    }

    private static long bytes(String blocks) {
        return Long.parseLong(blocks) * BLOCK;
    }

    /** Joins neighbours, which the kernel splits wherever another file starts or stops sharing them. */
    private void add(Extent next) {
        Extent last = byOffset.isEmpty() ? next : byOffset.lastEntry().getValue();
        boolean joins = last.end() == next.offset
                && (last.address == UNKNOWN ? next.address == UNKNOWN : last.address + last.length == next.address);
        Extent joined = joins ? new Extent(last.offset, last.address, last.length + next.length) : next;
        byOffset.put(joined.offset, joined);
    }

    /**
     * Returns a digest of this range's physical location. Two ranges with the same digest hold the same bytes, unless
     * data has moved on the disk in between.
     */
    public Optional<Digest> locationOf(long offset, int length) {
        long end = offset + length;
        long from = Objects.requireNonNullElse(byOffset.floorKey(offset), offset);
        List<Extent> parts = byOffset.subMap(from, end).values().stream()
                .filter(part -> part.end() > offset)
                .toList();
        if (parts.isEmpty() || parts.stream().anyMatch(part -> part.address == UNKNOWN)) {
            return Optional.empty();
        }
        var name = ByteBuffer.allocate(Integer.BYTES + parts.size() * 3 * Long.BYTES)
                .putInt(length);
        for (Extent part : parts) {
            long start = Math.max(offset, part.offset);
            name.putLong(start - offset)
                    .putLong(part.address + start - part.offset)
                    .putLong(Math.min(end, part.end()) - start);
        }
        return Optional.of(Digest.of(name.array()));
    }

    /** Returns for how many bytes the file is stored at one location from both of these offsets on, which may be 0. */
    public long sharedLength(long first, long second) {
        var one = byOffset.floorEntry(first);
        var other = byOffset.floorEntry(second);
        if (one == null || other == null) {
            return 0;
        }
        Extent a = one.getValue();
        Extent b = other.getValue();
        boolean shared = a.address != UNKNOWN
                && b.address != UNKNOWN
                && a.address + first - a.offset == b.address + second - b.offset;
        return shared ? Math.max(0, Math.min(a.end() - first, b.end() - second)) : 0;
    }

    /** Returns a digest of all extents, which changes if any of the file's data moves. */
    public Digest layout() {
        var all = ByteBuffer.allocate(byOffset.size() * 3 * Long.BYTES);
        byOffset.values()
                .forEach(extent ->
                        all.putLong(extent.offset).putLong(extent.address).putLong(extent.length));
        return Digest.of(all.array());
    }
}
