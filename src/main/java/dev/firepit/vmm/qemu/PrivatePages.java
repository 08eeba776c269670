package dev.firepit.vmm.qemu;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.firepit.host.ByteRange;
import dev.firepit.host.HostFiles;
import dev.firepit.vmm.JailFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Copies the pages that a guest has written: in a private mapping, those that the file no longer backs. */
final class PrivatePages {
    private static final int PAGE = 4096;
    private static final int BUFFER = 256 * 1024;
    private static final long PRESENT_OR_SWAPPED = 3L << 62;
    private static final long FILE_BACKED = 1L << 61;

    private PrivatePages() {}

    static void copy(int pid, long memoryBytes, Path sparseCopy) throws IOException {
        Path process = Path.of("/proc/" + pid);
        long base = mappingAddress(process, memoryBytes);
        var buffer = ByteBuffer.allocate(BUFFER);
        try (var memory = FileChannel.open(process.resolve("mem"));
                var copy = FileChannel.open(sparseCopy, CREATE_NEW, WRITE)) {
            for (ByteRange range : written(process, base, memoryBytes)) {
                for (long at = range.offset(); at < range.end(); at += BUFFER) {
                    buffer.clear().limit((int) Math.min(BUFFER, range.end() - at));
                    HostFiles.readFully(memory, buffer, base + at);
                    HostFiles.writeFully(copy, buffer.flip(), at);
                }
            }
        }
    }

    private static long mappingAddress(Path process, long memoryBytes) throws IOException {
        for (String line : Files.readAllLines(process.resolve("maps"), ISO_8859_1)) {
            if (line.endsWith("/" + JailFile.MEMORY.fileName())) {
                String[] fields = line.split("[- ]", 3);
                long start = Long.parseUnsignedLong(fields[0], 16);
                if (Long.parseUnsignedLong(fields[1], 16) - start == memoryBytes) {
                    return start;
                }
            }
        }
        throw new IOException("QEMU doesn't map the guest's memory in one piece");
    }

    private static List<ByteRange> written(Path process, long base, long memoryBytes) throws IOException {
        var ranges = new ArrayList<ByteRange>();
        var entries = ByteBuffer.allocate(BUFFER).order(ByteOrder.LITTLE_ENDIAN);
        long pages = memoryBytes / PAGE;
        try (var pagemap = FileChannel.open(process.resolve("pagemap"))) {
            for (long page = 0; page < pages; ) {
                entries.clear().limit((int) Math.min(BUFFER, (pages - page) * Long.BYTES));
                HostFiles.readFully(pagemap, entries, (base / PAGE + page) * Long.BYTES);
                for (entries.flip(); entries.hasRemaining(); page++) {
                    long entry = entries.getLong();
                    if ((entry & PRESENT_OR_SWAPPED) != 0 && (entry & FILE_BACKED) == 0) {
                        ByteRange.append(ranges, page * PAGE, PAGE);
                    }
                }
            }
        }
        return ranges;
    }
}
