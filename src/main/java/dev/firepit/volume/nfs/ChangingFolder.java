package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import java.io.IOException;
import java.util.Optional;

/** A folder that a request is about to change. Make it while holding the volume's namespace lock. */
final class ChangingFolder {
    final ConfinedFile file;
    final FileStatus status;

    private final SharedVolume volume;
    private final long before;
    private long after;

    ChangingFolder(SharedVolume volume, ConfinedFile file) throws IOException {
        this.volume = volume;
        this.file = file;
        status = Lookups.folderStatus(file);
        before = volume.changeOf(status);
        after = before;
    }

    Optional<FileStatus> find(FileName name) throws ErrnoException {
        try {
            return Optional.of(file.statusOf(name));
        } catch (ErrnoException e) {
            if (e.errno() != ErrnoException.ENOENT) {
                throw e;
            }
            return Optional.empty();
        }
    }

    void noteChange() throws ErrnoException {
        after = volume.noteChange(before, file.status());
    }

    /** A guest never passes on an fsync of a folder, so each change must be on the disk before its reply. */
    void sync() throws ErrnoException {
        try (ConfinedFile opened = file.open(false)) {
            opened.sync();
        }
    }

    /** Tells the guest that its cache of the folder is good, if it was before. */
    void writeChange(XdrWriter out) {
        out.flag(true).int64(before).int64(after);
    }
}
