package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import java.nio.file.Path;
import java.util.HexFormat;

/** Exports a plain folder, with room for a mebibyte in each change. */
record FolderExport(Path folder, Path stateFolder, long key, boolean readOnly) implements ExportSource {
    @Override
    public String volumeId() {
        return stateFolder.toString();
    }

    @Override
    public String exportName() {
        return HexFormat.of().toHexDigits(key);
    }

    @Override
    public ConfinedFile open() throws ErrnoException {
        return ConfinedFile.openRoot(folder);
    }

    @Override
    public ConfinedFile.Capacity capacity() {
        return new ConfinedFile.Capacity(1 << 20, 1 << 20);
    }

    @Override
    public void charge(long growth) throws ErrnoException {
        if (growth > 1 << 20) {
            throw new ErrnoException(ErrnoException.ENOSPC);
        }
    }

    @Override
    public void release(long freed) {}

    @Override
    public boolean isShared() {
        return false;
    }

    @Override
    public void releaseName(FileStatus before) {}

    @Override
    public void noteOpen(long inode) {}

    @Override
    public void noteClosed(long inode) {}

    @Override
    public void noteDeleted(FileStatus file) {}

    NfsHandle top() {
        return NfsHandle.topOf(key);
    }
}
