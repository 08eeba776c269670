package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import java.io.IOException;

/** The operations that find files and describe them. */
final class Lookups {
    private static final int MAY_READ = 0x01;
    private static final int MAY_LOOK_UP = 0x02;
    private static final int MAY_MODIFY_OR_EXTEND = 0x0c;
    private static final int MAY_DELETE = 0x10;
    private static final int MAY_EXECUTE = 0x20;

    /** The protocol reserves the positions 1 and 2 in a listing. */
    private static final int RESERVED_COOKIES = 2;

    private static final int MAX_LISTING_BYTES = 128 * 1024;

    private Lookups() {}

    static void lookUp(NfsCall call) throws IOException {
        FileName name = call.in.name();
        if (call.handle().equals(NfsHandle.OF_ALL_MOUNTS)) {
            long key = call.client.keyOf(name.toString()).orElseThrow(NfsStatus.NOENT::error);
            call.setHandle(NfsHandle.topOf(key));
            return;
        }
        FileStatus folder = folderStatus(call.file());
        call.user.require(GuestUser.EXECUTE, folder);
        enter(call, folder, name, call.closeLater(call.file().lookUp(name)));
    }

    /** Makes an entry of the current folder the current file. */
    static void enter(NfsCall call, FileStatus folder, FileName name, ConfinedFile entry) throws IOException {
        call.setFile(call.export().handleOf(entry, entry.status(), folder.inode(), name), entry);
    }

    static FileStatus folderStatus(ConfinedFile folder) throws IOException {
        FileStatus status = folder.status();
        if (!status.isFolder()) {
            throw (status.isSymlink() ? NfsStatus.SYMLINK : NfsStatus.NOTDIR).error();
        }
        return status;
    }

    static void getAttributes(NfsCall call) throws IOException {
        long requested = call.in.bitmap();
        attributes(call).write(requested, call.out);
    }

    private static FileAttributes attributes(NfsCall call) throws IOException {
        if (call.client.isUnavailable(call.handle())) {
            return FileAttributes.ofUnavailable(call.handle());
        }
        return call.handle().equals(NfsHandle.OF_ALL_MOUNTS)
                ? FileAttributes.OF_ALL_MOUNTS
                : new FileAttributes(call.export(), call.handle(), call.file().status());
    }

    static void access(NfsCall call) throws IOException {
        int requested = call.in.int32() & (MAY_READ | MAY_LOOK_UP | MAY_MODIFY_OR_EXTEND | MAY_DELETE | MAY_EXECUTE);
        FileStatus file = attributes(call).status();
        int granted = call.user.may(GuestUser.READ, file) ? MAY_READ : 0;
        if (call.user.may(GuestUser.WRITE, file)) {
            granted |= MAY_MODIFY_OR_EXTEND | (file.isFolder() ? MAY_DELETE : 0);
        }
        if (call.user.may(GuestUser.EXECUTE, file)) {
            granted |= file.isFolder() ? MAY_LOOK_UP : MAY_EXECUTE;
        }
        call.out.int32(requested).int32(requested & granted);
    }

    /** The guest's kernel has checked the right to read the folder when it was opened. */
    static void list(NfsCall call) throws IOException {
        long cookie = call.in.int64();
        call.in.skip(Long.BYTES + Integer.BYTES);
        int maxBytes = Math.min(call.in.count(Integer.MAX_VALUE), MAX_LISTING_BYTES);
        long requested = call.in.bitmap();
        long folderInode = folderStatus(call.file()).inode();
        ConfinedFile listing = call.closeLater(call.file().open(false));

        XdrWriter out = call.out;
        int end = out.position() + maxBytes - 2 * Integer.BYTES;
        int firstAt = out.int64(0).position();
        var children = listing.list(cookie == 0 ? 0 : cookie - RESERVED_COOKIES);
        for (; !children.isEmpty(); children = listing.list(ConfinedFile.NEXT)) {
            for (ConfinedFile.Child child : children) {
                int entryAt = out.position();
                writeEntry(call, listing, folderInode, child, requested);
                if (out.position() > end) {
                    if (entryAt == firstAt) {
                        throw NfsStatus.TOOSMALL.error();
                    }
                    out.rewind(entryAt);
                    out.flag(false).flag(false);
                    return;
                }
            }
        }
        out.flag(false).flag(true);
    }

    /** Leaves out an entry that has just been removed, or on which the host has mounted something. */
    private static void writeEntry(
            NfsCall call, ConfinedFile folder, long folderInode, ConfinedFile.Child child, long requested)
            throws IOException {
        NfsExport export = call.export();
        try (ConfinedFile file = folder.lookUp(child.name())) {
            FileStatus status = file.status();
            NfsHandle handle = FileAttribute.FILEHANDLE.isIn(requested)
                    ? export.handleOf(file, status, folderInode, child.name())
                    : new NfsHandle(export.key(), status.inode(), 0, status.isFolder());
            call.out
                    .flag(true)
                    .int64(child.next() + RESERVED_COOKIES)
                    .opaque(child.name().bytes());
            new FileAttributes(export, handle, status).write(requested, call.out);
        } catch (ErrnoException e) {
            if (!e.isMissing() && e.errno() != ErrnoException.EXDEV) {
                throw e;
            }
        }
    }
}
