package dev.firepit.vm.vmm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A guest's memory as its VMM's process maps it from the image. Ranges are offsets in that image. */
public final class MappedMemory {
    private static final int PAGE_BYTES = 4096;
    private static final int BUFFER_BYTES = 256 * 1024;
    private static final long PRESENT_OR_SWAPPED = 3L << 62;
    private static final long FILE_BACKED = 1L << 61;

    private record Region(long address, long offset, long length) {}

    private final Path process;
    private final List<Region> regions = new ArrayList<>();

    /** A Firecracker that was booted maps no image, and so has no pages here. */
    public MappedMemory(int pid) throws IOException {
        process = Path.of("/proc/" + pid);
        for (String line : Files.readAllLines(process.resolve("maps"), ISO_8859_1)) {
            if (line.endsWith("/" + JailFile.MEMORY.fileName())) {
                // start-end rwxp offset …
                String[] fields = line.split(" ", 4);
                String[] bounds = fields[0].split("-", 2);
                long start = Long.parseUnsignedLong(bounds[0], 16);
                long length = Long.parseUnsignedLong(bounds[1], 16) - start;
                regions.add(new Region(start, Long.parseUnsignedLong(fields[2], 16), length));
            }
        }
        regions.sort(Comparator.comparingLong(Region::offset));
    }

    /**
     * Returns the lowest pages that the guest has read or written, up to this many bytes. The low pages are preferred
     * because the guest's kernel is there.
     */
    public List<ByteRange> touched(long maxBytes) throws IOException {
        return pages(0, maxBytes);
    }

    /**
     * Copies the pages that the guest has written, which in a private mapping are those that the file no longer backs.
     * They go back to back, since btrfs takes several times as long over a sparse file. Returns where they belong.
     */
    public List<ByteRange> copyWritten(long memoryBytes, Path packedCopy) throws IOException {
        if (regions.size() != 1 || regions.getFirst().length != memoryBytes) {
            throw new IOException("the VMM doesn't map the guest's memory in one piece");
        }
        long base = regions.getFirst().address;
        List<ByteRange> written = pages(FILE_BACKED, memoryBytes);
        try (var memory = FileChannel.open(process.resolve("mem"));
                var copy = FileChannel.open(packedCopy, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            var buffer = ByteBuffer.allocate(BUFFER_BYTES);
            for (ByteRange range : written) {
                for (long at = range.offset(); at < range.end(); ) {
                    int length = (int) Math.min(buffer.remaining(), range.end() - at);
                    HostFiles.readFully(memory, buffer.limit(buffer.position() + length), base + at);
                    at += length;
                    if (!buffer.limit(BUFFER_BYTES).hasRemaining()) {
                        HostFiles.writeFully(copy, buffer.flip(), copy.size());
                        buffer.clear();
                    }
                }
            }
            HostFiles.writeFully(copy, buffer.flip(), copy.size());
        }
        return written;
    }

    private List<ByteRange> pages(long unwantedBits, long maxBytes) throws IOException {
        var ranges = new ArrayList<ByteRange>();
        var entries = ByteBuffer.allocate(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        long left = maxBytes;
        try (var pagemap = FileChannel.open(process.resolve("pagemap"))) {
            for (Region region : regions) {
                long pages = region.length / PAGE_BYTES;
                for (long page = 0; page < pages && left > 0; ) {
                    entries.clear().limit((int) Math.min(BUFFER_BYTES, (pages - page) * Long.BYTES));
                    HostFiles.readFully(pagemap, entries, (region.address / PAGE_BYTES + page) * Long.BYTES);
                    for (entries.flip(); entries.hasRemaining() && left > 0; page++) {
                        long entry = entries.getLong();
                        if ((entry & PRESENT_OR_SWAPPED) != 0 && (entry & unwantedBits) == 0) {
                            ByteRange.append(ranges, region.offset + page * PAGE_BYTES, PAGE_BYTES);
                            left -= PAGE_BYTES;
                        }
                    }
                }
            }
        }
        return ranges;
    }
}
