package dev.firepit.app.cli.copy;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_CONTIG;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_DIR;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_GNUTYPE_SPARSE;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_LINK;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_NORMAL;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_OLDNORM;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_SYMLINK;

import dev.firepit.app.cli.copy.CopyItem.Kind;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** Reads a tar of a guest's folder, trusting none of it: every name that comes out lies inside the folder. */
final class GuestTarReader {
    private static final int MAX_HEADER_BYTES = 128 * 1024;

    /** Linux's own limit. The time to write a name into another tar grows with the square of its length. */
    private static final int MAX_PATH_LENGTH = 4096;

    private GuestTarReader() {}

    /** Hands the folder's contents to the sink, named under {@code prefix}. */
    static void read(InputStream archive, String prefix, CopyItem.Sink sink) throws IOException {
        var limited = new LimitedInput(archive);
        var tar = new TarArchiveInputStream(limited, "UTF-8");
        while (true) {
            // The library holds long names and extended headers in memory, at whatever size they claim.
            limited.bytesLeft = MAX_HEADER_BYTES;
            TarArchiveEntry entry = tar.getNextEntry();
            if (entry == null) {
                // A failure in the guest can show after the end mark, as a broken connection.
                limited.transferTo(OutputStream.nullOutputStream());
                return;
            }
            limited.bytesLeft = Long.MAX_VALUE;
            if (Math.max(entry.getName().length(), entry.getLinkName().length()) > MAX_PATH_LENGTH) {
                throw refusal("a name longer than any path");
            }
            Kind kind = kind(entry);
            String name = relativeName(entry.getName());
            if (!name.isEmpty()) {
                String link = kind == Kind.HARD_LINK
                        ? CopyItem.join(prefix, relativeName(entry.getLinkName()))
                        : entry.getLinkName();
                var item = new CopyItem(
                        kind,
                        CopyItem.join(prefix, name),
                        entry.getMode(),
                        entry.getLastModifiedTime(),
                        entry.getRealSize(),
                        link);
                sink.accept(item, tar);
            } else if (kind != Kind.FOLDER) {
                throw refusal("an entry that would replace the folder itself");
            }
        }
    }

    static FirepitException refusal(String what) {
        return new FirepitException(
                GUEST_FAULT, "the copy stopped, since the sandbox sent %s; treat its files with care".formatted(what));
    }

    private static Kind kind(TarArchiveEntry entry) {
        return switch (entry.getLinkFlag()) {
            case LF_DIR -> Kind.FOLDER;
            case LF_SYMLINK -> Kind.SYMLINK;
            case LF_LINK -> Kind.HARD_LINK;
            case LF_NORMAL, LF_OLDNORM, LF_CONTIG, LF_GNUTYPE_SPARSE -> entry.isDirectory() ? Kind.FOLDER : Kind.FILE;
            default -> Kind.SPECIAL;
        };
    }

    private static String relativeName(String name) {
        List<String> parts = Arrays.stream(name.split("/", -1))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .toList();
        if (name.startsWith("/") || parts.contains("..")) {
            throw refusal("a name outside the folder, '%s'".formatted(name));
        }
        return String.join("/", parts);
    }

    private static final class LimitedInput extends InputStream {
        private final InputStream source;
        private long bytesLeft;

        LimitedInput(InputStream source) {
            this.source = source;
        }

        @Override
        public int read() throws IOException {
            var one = new byte[1];
            return read(one) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (bytesLeft <= 0) {
                throw refusal("an oversized tar header");
            }
            int count = source.read(into, offset, length);
            bytesLeft -= Math.max(count, 0);
            return count;
        }
    }
}
