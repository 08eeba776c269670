package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.function.BiConsumer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.tar.TarUtils;
import org.jspecify.annotations.Nullable;

/** Reads a user's tar, plain or gzipped, and refuses one that is damaged, cut off, or built to exhaust memory. */
public final class TarReader {
    // The library holds long names and extended headers in memory, whatever their size.
    private static final long MAX_HEADER_BYTES = 256 * 1024;
    private static final long MAX_PADDING_BYTES = 64L << 20;
    private static final int MAX_GLOBAL_HEADERS = 16;
    // The library copies what all global headers say into every later entry.
    private static final long MAX_GLOBAL_BYTES = 2048;
    // It also recurses once for each piece of a sparse file that a read spans, and a piece may be one byte.
    private static final int MAX_SPARSE_READ = 512;
    private static final int SIZE_OFFSET =
            TarConstants.NAMELEN + TarConstants.MODELEN + TarConstants.UIDLEN + TarConstants.GIDLEN;
    private static final byte[] GZIP_MAGIC = {0x1f, (byte) 0x8b};

    private final LimitedInputStream source;
    private final TarArchiveInputStream tar;
    private boolean sawEnd;
    private int globalHeaders;
    private long globalBytes;

    public TarReader(InputStream archive) {
        source = new LimitedInputStream(decompressed(new BufferedInputStream(archive)));
        tar = new TarArchiveInputStream(source, UTF_8.name()) {
            @Override
            protected boolean isEOFRecord(byte @Nullable [] record) {
                // The library also takes the end of the stream, a null record, for the end of the archive.
                boolean end = super.isEOFRecord(record);
                sawEnd |= end && record != null;
                if (!end
                        && record != null
                        && record[TarConstants.LF_OFFSET] == TarConstants.LF_PAX_GLOBAL_EXTENDED_HEADER) {
                    countGlobal(TarUtils.parseOctalOrBinary(record, SIZE_OFFSET, TarConstants.SIZELEN));
                }
                return end;
            }

            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                boolean sparse = getCurrentEntry() != null && getCurrentEntry().isSparse();
                return super.read(into, offset, sparse ? Math.min(length, MAX_SPARSE_READ) : length);
            }
        };
    }

    private void countGlobal(long size) {
        globalHeaders++;
        if (globalHeaders > MAX_GLOBAL_HEADERS || size > MAX_GLOBAL_BYTES - globalBytes) {
            throw FirepitException.invalid("archive", "has too much in its global headers; pack it again without them");
        }
        globalBytes += size;
    }

    private static InputStream decompressed(InputStream in) {
        try {
            in.mark(GZIP_MAGIC.length);
            boolean gzip = Arrays.equals(in.readNBytes(GZIP_MAGIC.length), GZIP_MAGIC);
            in.reset();
            return gzip ? new GZIPInputStream(in, RequestFrame.CHUNK_BYTES) : in;
        } catch (IOException e) {
            throw FileUpload.incompleteUpload(e);
        }
    }

    /** The next entry, or null after the last. */
    @Nullable
    TarArchiveEntry next() {
        try {
            // Skip the rest of the current entry first, so that it doesn't count against the limit for headers.
            while (tar.getCurrentEntry() != null && tar.skip(Long.MAX_VALUE) > 0) {
                // Only a file can be skipped in one step.
            }
            source.remainingBytes = MAX_HEADER_BYTES;
            TarArchiveEntry entry = tar.getNextEntry();
            if (entry == null ? !sawEnd : !entry.isCheckSumOK() || hasUnexpectedContent(entry)) {
                throw damaged();
            }
            if (entry == null && source.in instanceof GZIPInputStream) {
                // The checksum comes last, after the tar's end mark and padding.
                source.remainingBytes = MAX_PADDING_BYTES;
                source.transferTo(OutputStream.nullOutputStream());
            }
            return entry;
        } catch (IOException | IllegalArgumentException e) {
            throw damaged();
        } finally {
            source.remainingBytes = Long.MAX_VALUE;
        }
    }

    /**
     * Whether an entry that should have no content has some. No caller would read it, so no limit would apply to it.
     */
    private static boolean hasUnexpectedContent(TarArchiveEntry entry) {
        return entry.getSize() > 0
                && (entry.isLink()
                        || entry.isSymbolicLink()
                        || entry.isFIFO()
                        || entry.isBlockDevice()
                        || entry.isCharacterDevice());
    }

    /** Passes each entry to the reader with its content, which the reader need not consume. */
    public void forEach(BiConsumer<TarArchiveEntry, InputStream> reader) {
        for (TarArchiveEntry entry = next(); entry != null; entry = next()) {
            reader.accept(entry, content());
        }
    }

    /** The current entry's bytes. */
    InputStream content() {
        return tar;
    }

    private static FirepitException damaged() {
        return FirepitException.invalid("archive", "is cut off, damaged or no tar; send a whole tar, plain or gzipped");
    }

    private static final class LimitedInputStream extends InputStream {
        private final InputStream in;
        private long remainingBytes;

        LimitedInputStream(InputStream in) {
            this.in = in;
        }

        @Override
        public long skip(long count) throws IOException {
            return remainingBytes > MAX_PADDING_BYTES ? in.skip(count) : super.skip(count);
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            int read = in.read(into, offset, length);
            remainingBytes -= Math.max(read, 0);
            if (remainingBytes < 0) {
                throw new IOException("oversized headers");
            }
            return read;
        }
    }
}
