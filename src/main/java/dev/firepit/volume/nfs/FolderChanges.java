package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.volume.VolumeFolders;
import dev.firepit.volume.VolumeSpace;
import java.io.IOException;
import java.util.Optional;

/** The operations that add, remove and move a folder's entries. */
final class FolderChanges {
    private FolderChanges() {}

    /** Makes anything but a regular file. */
    static void create(NfsCall call) throws IOException {
        int type = call.in.int32();
        if (type == FileAttributes.BLOCK_DEVICE || type == FileAttributes.CHARACTER_DEVICE) {
            throw NfsStatus.PERM.error();
        }
        byte[] target = type == FileAttributes.SYMLINK ? call.in.opaque() : new byte[0];
        FileName name = call.in.name();
        AttributeChange attributes = AttributeChange.read(call.in);
        NfsExport export = writableExport(call);
        ConfinedFile parent = call.file();
        ChangingFolder folder;
        synchronized (export.volume().namespaceLock()) {
            folder = new ChangingFolder(export.volume(), parent);
            if (mayAdd(call, folder, name)) {
                long bytes = VolumeSpace.NAME_BYTES + VolumeSpace.contentBytes(target.length);
                export.growBy(bytes, () -> make(parent, name, type, target));
            }
            folder.noteChange();
            ConfinedFile entry = call.closeLater(parent.lookUp(name));
            call.user.takeOver(entry, attributes.modeOfNewFile(), entry.status().isFolder(), folder.status);
            Lookups.enter(call, folder.status, name, entry);
        }
        folder.sync();
        folder.writeChange(call.out);
        call.out.bitmap(attributes.bitmap() & FileAttribute.bitmapOf(FileAttribute.MODE));
    }

    private static void make(ConfinedFile folder, FileName name, int type, byte[] target) throws IOException {
        switch (type) {
            case FileAttributes.FOLDER -> folder.makeFolder(name);
            case FileAttributes.SYMLINK -> folder.makeSymlink(name, target);
            case FileAttributes.FIFO -> folder.makeSpecial(name, FileStatus.FIFO);
            case FileAttributes.SOCKET -> folder.makeSpecial(name, FileStatus.SOCKET);
            default -> throw NfsStatus.BADTYPE.error();
        }
    }

    /** Checks a new entry. Returns false if this very request has made it already. */
    static boolean mayAdd(NfsCall call, ChangingFolder folder, FileName name) throws IOException {
        call.user.require(GuestUser.EXECUTE, folder.status);
        if (folder.find(name).isPresent()) {
            if (call.isRepeat()) {
                return false;
            }
            throw NfsStatus.EXIST.error();
        }
        call.user.require(GuestUser.WRITE, folder.status);
        call.journalChange();
        return true;
    }

    static void link(NfsCall call) throws IOException {
        FileName name = call.in.name();
        NfsExport export = sharedExport(call);
        ConfinedFile file = call.fileOf(call.savedHandle());
        ConfinedFile parent = call.file();
        ChangingFolder folder;
        synchronized (export.volume().namespaceLock()) {
            folder = new ChangingFolder(export.volume(), parent);
            FileStatus status = file.status();
            long before = export.volume().changeOf(status);
            if (mayAdd(call, folder, name)) {
                VolumeFolders.requireRoomForLink(status);
                export.growBy(VolumeSpace.NAME_BYTES, () -> file.linkInto(parent, name));
            }
            folder.noteChange();
            export.volume().noteChange(before, file.status());
            export.volume().remember(status.inode(), folder.status.inode(), name);
        }
        folder.sync();
        folder.writeChange(call.out);
    }

    static void remove(NfsCall call) throws IOException {
        FileName name = call.in.name();
        NfsExport export = writableExport(call);
        SharedVolume volume = export.volume();
        ConfinedFile parent = call.file();
        ChangingFolder folder;
        synchronized (volume.namespaceLock()) {
            folder = new ChangingFolder(volume, parent);
            Optional<FileStatus> entry = removable(call, folder, name);
            if (entry.isPresent()) {
                call.journalChange();
                takeAway(
                        export,
                        parent,
                        name,
                        entry.get().isFolder() ? () -> parent.removeEmptyFolder(name) : () -> parent.unlink(name));
            }
            folder.noteChange();
        }
        folder.sync();
        folder.writeChange(call.out);
    }

    /** Makes a change that removes this entry, and gives back its space. */
    private static void takeAway(NfsExport export, ConfinedFile folder, FileName name, NfsExport.Step change)
            throws IOException {
        FileStatus before;
        synchronized (export.volume().lengthLock(folder.statusOf(name).inode())) {
            before = folder.statusOf(name);
            change.run();
        }
        export.source().releaseName(before);
    }

    /** Checks an entry that is to go. Returns nothing if this very request has taken it away already. */
    private static Optional<FileStatus> removable(NfsCall call, ChangingFolder folder, FileName name)
            throws IOException {
        call.user.require(GuestUser.EXECUTE, folder.status);
        Optional<FileStatus> entry = folder.find(name);
        if (entry.isPresent()) {
            call.user.requireMayRemove(folder.status, entry.get());
        } else if (!call.isRepeat()) {
            throw NfsStatus.NOENT.error();
        }
        return entry;
    }

    static void rename(NfsCall call) throws IOException {
        FileName oldName = call.in.name();
        FileName newName = call.in.name();
        NfsExport export = sharedExport(call);
        SharedVolume volume = export.volume();
        ConfinedFile oldParent = call.fileOf(call.savedHandle());
        ConfinedFile newParent = call.file();
        boolean staysInFolder = call.savedHandle().equals(call.handle());
        ChangingFolder from;
        ChangingFolder to;
        synchronized (volume.namespaceLock()) {
            from = new ChangingFolder(volume, oldParent);
            to = staysInFolder ? from : new ChangingFolder(volume, newParent);
            Optional<FileStatus> moved = removable(call, from, oldName);
            if (moved.isPresent()) {
                call.user.require(GuestUser.WRITE | GuestUser.EXECUTE, to.status);
                Optional<FileStatus> replaced = to.find(newName);
                if (replaced.isPresent()) {
                    call.user.requireMayRemove(to.status, replaced.get());
                }
                if (moved.get().isFolder() && !staysInFolder) {
                    call.user.require(GuestUser.WRITE, moved.get());
                }
                call.journalChange();
                NfsExport.Step rename = () -> oldParent.rename(oldName, newParent, newName);
                // A rename to another name of the same file does nothing.
                if (replaced.isPresent()
                        && replaced.get().inode() != moved.get().inode()) {
                    takeAway(export, newParent, newName, rename);
                } else {
                    rename.run();
                    export.source().release(0);
                }
                volume.remember(moved.get().inode(), to.status.inode(), newName);
            }
            from.noteChange();
            to.noteChange();
        }
        to.sync();
        if (!staysInFolder) {
            from.sync();
        }
        from.writeChange(call.out);
        to.writeChange(call.out);
    }

    private static NfsExport writableExport(NfsCall call) throws NfsException {
        NfsExport export = call.export();
        export.requireWritable();
        return export;
    }

    /** A link or a rename from another mount could make a read-only file writable. The host's kernel refuses it too. */
    private static NfsExport sharedExport(NfsCall call) throws NfsException {
        if (call.savedHandle().export() != call.handle().export()) {
            throw NfsStatus.XDEV.error();
        }
        return writableExport(call);
    }
}
