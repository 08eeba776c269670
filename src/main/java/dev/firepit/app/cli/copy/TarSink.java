package dev.firepit.app.cli.copy;

import static org.apache.commons.compress.archivers.tar.TarConstants.LF_DIR;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_LINK;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_NORMAL;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_SYMLINK;

import dev.firepit.app.cli.copy.CopyItem.Kind;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.LocalFileError;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.attribute.FileTime;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/**
 * Writes items as a tar, without owners or setuid bits. Only {@link #finish} writes the end marker, so the tar of a
 * failed copy looks truncated.
 */
public final class TarSink implements CopyItem.Sink {
    // A file below this is read before its header is written, since those in /proc and /sys misstate their size.
    private static final int READ_AHEAD_BYTES = 16 << 20;
    private static final int CHUNK_BYTES = 64 * 1024;

    private final BufferedOutputStream buffer;
    private final TarArchiveOutputStream tar;

    TarSink(OutputStream target) {
        buffer = new BufferedOutputStream(target, CHUNK_BYTES);
        tar = new TarArchiveOutputStream(buffer, "UTF-8");
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
    }

    /** Writes the source's items as a tar, which the reader consumes in the background. Returns the reader's result. */
    public static <T> T stream(CopyItem.Source source, Function<InputStream, T> reader) throws IOException {
        Pipe pipe = Pipe.open();
        CompletableFuture<T> read = BackgroundTask.call(() -> {
            try (var tar = Channels.newInputStream(pipe.source())) {
                return reader.apply(tar);
            } catch (IOException e) {
                throw LocalFileError.couldNot("close a pipe", e);
            }
        });
        try (var tar = Channels.newOutputStream(pipe.sink())) {
            var sink = new TarSink(tar);
            try {
                source.sendTo(sink);
                sink.finish();
            } catch (IOException e) {
                // If the reader ended first, that is why the pipe broke.
                if (!pipe.source().isOpen()) {
                    BackgroundTask.result(read);
                }
                throw e;
            }
        }
        return BackgroundTask.result(read);
    }

    @Override
    public void accept(CopyItem item, InputStream content) throws IOException {
        switch (item.kind()) {
            case FILE -> add(new TarArchiveEntry(item.name(), LF_NORMAL), item, content);
            case FOLDER -> add(new TarArchiveEntry(item.name() + "/", LF_DIR), item, content);
            case SYMLINK -> add(new TarArchiveEntry(item.name(), LF_SYMLINK), item, content);
            case HARD_LINK -> add(new TarArchiveEntry(item.name(), LF_LINK), item, content);
            case SPECIAL -> item.noteSkipped();
        }
    }

    void finish() throws IOException {
        tar.finish();
        buffer.flush();
    }

    private void add(TarArchiveEntry entry, CopyItem item, InputStream content) throws IOException {
        entry.setMode(item.mode() & 0777);
        // Whole seconds need no extended header.
        entry.setLastModifiedTime(FileTime.from(item.modified().to(TimeUnit.SECONDS), TimeUnit.SECONDS));
        entry.setLinkName(item.link());
        byte[] part = item.kind() == Kind.FILE ? content.readNBytes(READ_AHEAD_BYTES) : new byte[0];
        long left = part.length < READ_AHEAD_BYTES ? part.length : item.size();
        entry.setSize(left);
        tar.putArchiveEntry(entry);
        while (part.length > 0 && part.length <= left) {
            tar.write(part);
            left -= part.length;
            part = content.readNBytes(CHUNK_BYTES);
        }
        if (part.length > 0 || left > 0) {
            throw new IOException(item.name() + " changed size while it was read; try again when nothing writes to it");
        }
        tar.closeArchiveEntry();
    }
}
