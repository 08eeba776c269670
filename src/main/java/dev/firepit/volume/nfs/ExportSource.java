package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import java.io.IOException;
import java.nio.file.Path;

/** The folder that a mount shows, and the account of its volume's space. */
public interface ExportSource {
    String volumeId();

    boolean readOnly();

    /** Whether other hosts may serve the volume too. */
    boolean isShared();

    /** The name by which the guest mounts it: 16 hexadecimal digits, which are the same on every host. */
    String exportName();

    /** Opens the folder. The caller closes it. */
    ConfinedFile open() throws IOException;

    /** A folder of the volume's that no guest can reach, for the server's own files. */
    Path stateFolder();

    /** The size and the free space that the guest is shown. */
    ConfinedFile.Capacity capacity();

    /** See {@link VolumeSpace#charge}. */
    void charge(long growth) throws ErrnoException;

    /** See {@link VolumeSpace#release}. */
    void release(long freed);

    /** See {@link VolumeSpace#releaseName}. */
    void releaseName(FileStatus before);

    /** Call this for each descriptor that a guest gets, so that the file counts even after it is deleted. */
    void noteOpen(long inode);

    void noteClosed(long inode);

    /** Sets what an open file with no name uses. */
    void noteDeleted(FileStatus file);
}
