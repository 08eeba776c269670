package dev.firepit.volume.nfs;

import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.ServedFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.HexFormat;

/**
 * One mount of one VM. Its files are reached through a bind mount of its own that is attached nowhere. So the host's
 * kernel, and not only this code, keeps every call inside the folder, refuses writes if it is read-only, follows no
 * symbolic link and opens no device.
 */
final class NfsExport implements AutoCloseable {
    private final ExportSource source;
    private final long key;
    private final SharedVolume volume;
    private final ReplyJournal journal;
    private final Undo resources;
    private final FileFinder finder;
    private volatile long reclaimsEndAt = System.nanoTime();
    private volatile long trustEndsAt = System.nanoTime();
    private volatile boolean closed;

    NfsExport(ExportSource source, SharedVolume volume, ReplyJournal journal) throws IOException {
        this.journal = journal;
        this.source = source;
        this.volume = volume;
        key = HexFormat.fromHexDigitsToLong(source.exportName());
        try (var undo = new Undo();
                ConfinedFile folder = source.open()) {
            ConfinedFile mount = undo.add(ServedFiles.bindAlone(folder, source.readOnly()), ConfinedFile::close);
            finder = new FileFinder(volume, undo.add(mount.open(false), ConfinedFile::close));
            resources = undo.handOver();
        }
    }

    long key() {
        return key;
    }

    ExportSource source() {
        return source;
    }

    SharedVolume volume() {
        return volume;
    }

    FileFinder finder() {
        return finder;
    }

    ReplyJournal journal() {
        return journal;
    }

    /** A change to the volume's files. */
    interface Step {
        void run() throws IOException;
    }

    /** Makes a change that needs this much more of the volume's space, if there is room for it. */
    void growBy(long bytes, Step change) throws IOException {
        source.charge(bytes);
        try {
            change.run();
        } catch (IOException e) {
            source.release(bytes);
            throw e;
        }
    }

    void requireWritable() throws NfsException {
        if (source.readOnly()) {
            throw NfsStatus.ROFS.error();
        }
    }

    /** Makes the handle of a folder's entry, and remembers where that is. */
    NfsHandle handleOf(ConfinedFile file, FileStatus status, long folder, FileName name) throws ErrnoException {
        volume.remember(status.inode(), folder, name);
        return new NfsHandle(key, status.inode(), ServedFiles.generation(file), status.isFolder());
    }

    void expectReclaims(Duration time) {
        reclaimsEndAt = System.nanoTime() + time.toNanos();
    }

    boolean awaitsReclaims() {
        return System.nanoTime() - reclaimsEndAt < 0;
    }

    /** Call this if the guest held its locks until the last server ended, and is about to ask for them. */
    void trustReclaims(Duration time) {
        trustEndsAt = System.nanoTime() + time.toNanos();
    }

    /** Whether nobody can have been granted a lock on the volume since the guest lost its own. */
    boolean trustsReclaims() {
        return !source.isShared() && System.nanoTime() - trustEndsAt < 0 && awaitsReclaims();
    }

    boolean isClosed() {
        return closed;
    }

    @Override
    public void close() {
        closed = true;
        journal.close();
        resources.close();
    }
}
