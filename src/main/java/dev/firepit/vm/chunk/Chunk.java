package dev.firepit.vm.chunk;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** A piece of a file. It is compressed with gzip, so that {@code zcat | sha256sum} gives its digest. */
public final class Chunk {
    /** Snapshots differ in scattered pages, and each such page costs a whole chunk, so chunks are small. */
    public static final int BYTES = 64 << 10;

    private static final class FastGzipOutputStream extends GZIPOutputStream {
        FastGzipOutputStream(OutputStream compressed) throws IOException {
            super(compressed, BYTES);
            def.setLevel(Deflater.BEST_SPEED);
        }
    }

    private Chunk() {}

    public static byte[] compress(byte[] content) throws IOException {
        var compressed = new ByteArrayOutputStream(content.length / 2);
        try (var gzip = new FastGzipOutputStream(compressed)) {
            gzip.write(content);
        }
        return compressed.toByteArray();
    }

    /** Decompresses a chunk. It reads at most one byte more than {@code maxBytes}, however much the stream holds. */
    public static byte[] decompress(InputStream compressed, int maxBytes) throws IOException {
        try (var gzip = new GZIPInputStream(compressed, BYTES)) {
            return gzip.readNBytes(maxBytes + 1);
        }
    }

    public static boolean isZero(byte[] content, int from, int to) {
        // Each byte is compared with the next, which needs no block of zeros.
        return content[from] == 0 && Arrays.equals(content, from, to - 1, content, from + 1, to);
    }

    /**
     * Finds the chunks that aren't holes. The file is divided into spans of {@code spanChunks} chunks, and the result
     * maps each span's index to the set of its chunks that have data.
     */
    public static NavigableMap<Integer, BitSet> withData(Path file, int chunkBytes, int spanChunks) throws IOException {
        var spans = new TreeMap<Integer, BitSet>();
        for (ByteRange range : HostFiles.dataRanges(file)) {
            for (long chunk = range.offset() / chunkBytes; chunk * chunkBytes < range.end(); chunk++) {
                spans.computeIfAbsent((int) (chunk / spanChunks), _ -> new BitSet())
                        .set((int) (chunk % spanChunks));
            }
        }
        return spans;
    }

    /** Writes only the pages that differ from what is there, so that holes stay holes and shared blocks stay shared. */
    public static void writeOver(byte[] content, byte[] old, FileChannel target, long offset) throws IOException {
        for (ByteRange run : ByteRange.ofDifferingPages(content, old, content.length)) {
            HostFiles.writeFully(
                    target, ByteBuffer.wrap(content, (int) run.offset(), (int) run.length()), offset + run.offset());
        }
    }
}
