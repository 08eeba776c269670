package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/** Turns the agent's walk of a folder into a tar, so that the guest needs no tar program. */
final class TarDownload extends FileDownload {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final TarArchiveOutputStream tar = new TarArchiveOutputStream(written, UTF_8.name());
    private long remainingFileBytes;

    TarDownload(AgentCall call) {
        super(call);
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
        tar.setAddPaxHeadersForNonAsciiNames(true);
        start();
    }

    @Override
    byte[] translate(ReplyFrame reply) {
        try {
            if (remainingFileBytes > 0) {
                addContent(reply.expect(ReplyFrame.Kind.DATA).data());
            } else if (reply.kind() == ReplyFrame.Kind.DONE) {
                tar.close();
            } else {
                addEntry(FileInfo.from(reply.expect(ReplyFrame.Kind.ENTRY)));
            }
        } catch (IOException | IllegalArgumentException e) {
            throw ReplyFrame.protocolViolation("files that fit no tar");
        }
        byte[] bytes = written.toByteArray();
        written.reset();
        return bytes;
    }

    private void addEntry(FileInfo file) throws IOException {
        TarArchiveEntry entry = file.tarEntry(GuestPaths.requireRelative(file.below()));
        remainingFileBytes = entry.getSize();
        tar.putArchiveEntry(entry);
        if (remainingFileBytes == 0) {
            tar.closeArchiveEntry();
        }
    }

    private void addContent(byte[] data) throws IOException {
        tar.write(data);
        remainingFileBytes -= data.length;
        if (remainingFileBytes == 0) {
            tar.closeArchiveEntry();
        }
    }
}
