package dev.firepit.build.jobs;

import dev.firepit.base.host.Compression;
import dev.firepit.vm.agent.TarReader;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Optional;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** Tells by its content whether a file is a tar: plain, or packed with gzip, bzip2 or xz. */
final class TarDetector {
    /** Larger than a bzip2 block, which must be read whole to get its first byte. */
    private static final int LOOK_AHEAD = 2 << 20;

    private static final int HEADER = 512;

    private TarDetector() {}

    /** Opens the file as a tar. If it isn't one, returns empty and leaves the stream at its beginning. */
    static Optional<TarReader> open(BufferedInputStream file) throws IOException {
        file.mark(LOOK_AHEAD);
        byte[] start = file.readNBytes(LOOK_AHEAD);
        file.reset();
        try {
            byte[] header =
                    Compression.decompress(new ByteArrayInputStream(start)).readNBytes(HEADER);
            if (!TarArchiveInputStream.matches(header, header.length)) {
                return Optional.empty();
            }
        } catch (IOException e) {
            return Optional.empty();
        }
        return Optional.of(new TarReader(Compression.decompress(file)));
    }
}
