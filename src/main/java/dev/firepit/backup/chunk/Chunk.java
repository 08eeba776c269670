package dev.firepit.backup.chunk;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** A chunk's stored form: gzip, so that {@code zcat | sha256sum} gives its name. */
final class Chunk {
    /** Snapshots differ in scattered pages, and each such page costs a whole chunk, so chunks are small. */
    static final int BYTES = 64 << 10;

    private static final class QuickGzip extends GZIPOutputStream {
        QuickGzip(OutputStream packed) throws IOException {
            super(packed, BYTES);
            def.setLevel(Deflater.BEST_SPEED);
        }
    }

    private Chunk() {}

    static byte[] compress(byte[] content) throws IOException {
        var packed = new ByteArrayOutputStream(content.length / 2);
        try (var gzip = new QuickGzip(packed)) {
            gzip.write(content);
        }
        return packed.toByteArray();
    }

    /** Stops just past the longest that a chunk can be, whatever the stream holds. */
    static byte[] expand(InputStream packed) throws IOException {
        try (var gzip = new GZIPInputStream(packed, BYTES)) {
            return gzip.readNBytes(BYTES + 1);
        }
    }

    static boolean isZero(byte[] content, int from, int to) {
        // Each byte is compared with the next, which needs no block of zeros.
        return content[from] == 0 && Arrays.equals(content, from, to - 1, content, from + 1, to);
    }
}
