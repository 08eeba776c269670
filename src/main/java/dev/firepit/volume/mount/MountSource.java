package dev.firepit.volume.mount;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.TreeWalker;
import dev.firepit.volume.PlatformThread;
import dev.firepit.volume.VolumeFolders;
import dev.firepit.volume.VolumeSpace;
import dev.firepit.volume.nfs.ExportSource;
import java.io.IOException;
import java.nio.file.Path;

/** A volume's folder, as the file server gets it for one mount. */
record MountSource(Volume volume, MountRow mount, VolumeFolders folders, VolumeSpace space) implements ExportSource {
    @Override
    public String volumeId() {
        return volume.id();
    }

    @Override
    public boolean readOnly() {
        return mount.readOnly();
    }

    @Override
    public boolean isShared() {
        return volume.isShared();
    }

    @Override
    public String exportName() {
        String identity = volume.id() + "/" + mount.subpath() + "/" + mount.readOnly();
        return HostFiles.sha256(identity.getBytes(UTF_8)).substring(0, 16);
    }

    /** Makes the subpath's folders where they are missing, unless the mount is read-only. It follows no link. */
    @Override
    public ConfinedFile open() throws ErrnoException {
        ConfinedFile folder = folders.open(volume);
        for (String part :
                mount.subpath().isEmpty() ? new String[0] : mount.subpath().split("/", -1)) {
            try (ConfinedFile parent = folder) {
                folder = openPart(parent, FileName.of(part));
            }
        }
        return folder;
    }

    private ConfinedFile openPart(ConfinedFile parent, FileName name) throws ErrnoException {
        boolean made = !readOnly() && makeIfMissing(parent, name);
        try (ConfinedFile found = parent.lookUp(name)) {
            if (!found.status().isFolder()) {
                throw new ErrnoException(ErrnoException.ENOTDIR);
            }
            if (made) {
                // As in the volume's top folder, every user of a guest can write in it.
                found.setMode(0777);
                parent.sync();
            }
            return found.open(false);
        }
    }

    private boolean makeIfMissing(ConfinedFile parent, FileName name) throws ErrnoException {
        if (TreeWalker.unlessMissing(() -> parent.statusOf(name)) != null) {
            return false;
        }
        charge(VolumeSpace.NAME_BYTES);
        try {
            parent.makeFolder(name);
            return true;
        } catch (ErrnoException e) {
            release(VolumeSpace.NAME_BYTES);
            if (e.errno() != ErrnoException.EEXIST) {
                throw e;
            }
            return false;
        }
    }

    @Override
    public Path stateFolder() {
        return folders.folder(volume.id(), volume.isShared());
    }

    @Override
    public ConfinedFile.Capacity capacity() {
        return space.capacity(volume);
    }

    @Override
    public void charge(long growth) throws ErrnoException {
        space.charge(volume, growth);
    }

    @Override
    public void release(long freed) {
        space.release(volume, freed);
    }

    @Override
    public void releaseName(FileStatus before) {
        space.releaseName(volume, before);
    }

    @Override
    public void noteOpen(long inode) {
        space.deletedOpenFiles().noteOpen(volume, inode);
    }

    @Override
    public void noteClosed(long inode) {
        space.deletedOpenFiles().noteClosed(volume, inode);
    }

    @Override
    public void noteDeleted(FileStatus file) {
        space.deletedOpenFiles().noteDeleted(volume, file.inode(), VolumeSpace.contentBytes(file));
    }

    /** Runs work on the volume's files. A shared filesystem may hang, so there it has a thread and a deadline. */
    void run(PlatformThread.Task task) throws IOException {
        if (isShared()) {
            PlatformThread.runWithDeadline(task);
        } else {
            task.run();
        }
    }

    /** Describes a failure of {@link #open}. */
    FirepitException explain(String field, IOException failure) {
        String subject = "'%s' in the volume '%s'".formatted(mount.subpath(), volume.name());
        return switch (failure instanceof ErrnoException call ? call.errno() : 0) {
            case ErrnoException.ENOENT ->
                FirepitException.inField(
                        ErrorCode.FILE_NOT_FOUND,
                        field + "subpath",
                        "there is no folder %s, and a read-only mount doesn't make one".formatted(subject));
            case ErrnoException.ENOTDIR ->
                FirepitException.inField(
                        ErrorCode.NOT_A_DIRECTORY,
                        field + "subpath",
                        "%s, or a part of that path, is a file or a symbolic link; name a folder".formatted(subject));
            case ErrnoException.ENOSPC, ErrnoException.EDQUOT ->
                new FirepitException(
                        ErrorCode.VOLUME_FULL,
                        "couldn't make the folder %s: %s".formatted(subject, failure.getMessage()));
            case ErrnoException.ENOSYS ->
                new FirepitException(ErrorCode.HOST_FAULT, "mounting a volume needs Linux 5.14 or later on the host");
            default -> FirepitException.couldNot("mount the volume '%s'".formatted(volume.name()), failure);
        };
    }
}
