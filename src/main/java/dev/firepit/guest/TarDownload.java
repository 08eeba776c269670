package dev.firepit.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Turns the agent's walk of a folder into a tar, so that the guest needs no tar program. */
final class TarDownload extends Download {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final TarArchiveOutputStream tar = new TarArchiveOutputStream(written, UTF_8.name());
    private long owed;

    TarDownload(Call call) {
        super(call);
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
        tar.setAddPaxHeadersForNonAsciiNames(true);
        start();
    }

    @Override
    byte[] translate(Reply reply) {
        try {
            if (owed > 0) {
                addContent(reply.expect(Reply.Kind.DATA).data());
            } else if (reply.kind() == Reply.Kind.DONE) {
                tar.close();
            } else {
                addEntry(FileInfo.from(reply.expect(Reply.Kind.ENTRY)), GuestPaths.below(reply.name()));
            }
        } catch (IOException | IllegalArgumentException e) {
            throw Reply.broken("files that fit no tar");
        }
        byte[] bytes = written.toByteArray();
        written.reset();
        return bytes;
    }

    private void addEntry(FileInfo file, String name) throws IOException {
        TarArchiveEntry entry = switch (file.type()) {
            case FILE -> new TarArchiveEntry(name, TarConstants.LF_NORMAL);
            case DIRECTORY -> new TarArchiveEntry(name + "/", TarConstants.LF_DIR);
            case SYMLINK -> new TarArchiveEntry(name, TarConstants.LF_SYMLINK);
            case OTHER -> throw Reply.broken("a special file in an archive");
        };
        owed = file.type() == FileInfo.Type.FILE ? file.size() : 0;
        entry.setSize(owed);
        entry.setMode(file.mode());
        entry.setUserName(file.owner());
        entry.setGroupName(file.group());
        // Whole seconds, since a fraction would cost each entry an extended header.
        entry.setModTime(FileTime.from(Instant.ofEpochSecond(file.modifiedAt().getEpochSecond())));
        file.target().ifPresent(entry::setLinkName);
        tar.putArchiveEntry(entry);
        if (owed == 0) {
            tar.closeArchiveEntry();
        }
    }

    private void addContent(byte[] data) throws IOException {
        tar.write(data);
        owed -= data.length;
        if (owed == 0) {
            tar.closeArchiveEntry();
        }
    }
}
