package dev.firepit.base.host;

import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.tukaani.xz.XZInputStream;

/** Detects gzip, bzip2 and xz by their magic bytes, and decompresses them. */
public final class Compression {
    private static final int MAGIC_BYTES = 8;
    private static final int XZ_MEMORY_KIB = 96 * 1024;

    private Compression() {}

    /**
     * Returns the decompressed content, or the same stream at its beginning if it isn't compressed. The stream must
     * support marks.
     */
    public static InputStream decompress(InputStream file) throws IOException {
        file.mark(MAGIC_BYTES);
        byte[] start = file.readNBytes(MAGIC_BYTES);
        file.reset();
        if (GzipCompressorInputStream.matches(start, start.length)) {
            return new GZIPInputStream(file, 64 * 1024);
        }
        if (BZip2CompressorInputStream.matches(start, start.length)) {
            return new BZip2CompressorInputStream(file, true);
        }
        return XZCompressorInputStream.matches(start, start.length) ? new XZInputStream(file, XZ_MEMORY_KIB) : file;
    }
}
