package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.volume.VolumeFolders;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Describes a file to a guest.
 *
 * @param export null for the folder that holds the mounts, and for a mount that can't be served
 */
record FileAttributes(@Nullable NfsExport export, NfsHandle handle, FileStatus status) {
    static final int REGULAR = 1;
    static final int FOLDER = 2;
    static final int BLOCK_DEVICE = 3;
    static final int CHARACTER_DEVICE = 4;
    static final int SYMLINK = 5;
    static final int SOCKET = 6;
    static final int FIFO = 7;

    static final FileAttributes OF_ALL_MOUNTS = new FileAttributes(null, NfsHandle.OF_ALL_MOUNTS, emptyFolder(0555));

    private static final long SUPPORTED = FileAttribute.bitmapOf(FileAttribute.values());
    private static final long READABLE =
            SUPPORTED & ~FileAttribute.bitmapOf(FileAttribute.TIME_ACCESS_SET, FileAttribute.TIME_MODIFY_SET);

    /** A lease lasts as long as its VM. This is the longest that Linux accepts, so an idle guest seldom renews it. */
    private static final int LEASE_SECONDS = 3600;

    /** The top of a mount that can't be served. It lets every user try, and so get the error. */
    static FileAttributes ofUnavailable(NfsHandle top) {
        return new FileAttributes(null, top, emptyFolder(0777));
    }

    private static FileStatus emptyFolder(int mode) {
        return new FileStatus(
                0, 0, FileStatus.FOLDER | mode, 2, 0, 0, 0, 0, Instant.EPOCH, Instant.EPOCH, Instant.EPOCH);
    }

    void write(long requested, XdrWriter out) {
        long bitmap = requested & READABLE;
        int lengthAt = out.bitmap(bitmap).reserve();
        for (FileAttribute attribute : FileAttribute.ALL) {
            if (attribute.isIn(bitmap)) {
                write(attribute, out);
            }
        }
        out.fill(lengthAt, out.position() - lengthAt - Integer.BYTES);
    }

    private void write(FileAttribute attribute, XdrWriter out) {
        switch (attribute) {
            case SUPPORTED_ATTRS -> out.bitmap(SUPPORTED);
            case TYPE -> out.int32(type());
            case FH_EXPIRE_TYPE, RDATTR_ERROR -> out.int32(0);
            case CHANGE -> out.int64(export == null ? 1 : export.volume().changeOf(status));
            case SIZE -> out.int64(status.size());
            case LINK_SUPPORT, SYMLINK_SUPPORT -> out.flag(true);
            case FSID -> out.int64(handle.export()).int64(1);
            case LEASE_TIME -> out.int32(LEASE_SECONDS);
            case FILEHANDLE -> handle.write(out);
            case FILEID, MOUNTED_ON_FILEID -> out.int64(handle.isTop() ? 1 : status.inode());
            case MAXFILESIZE -> out.int64(Long.MAX_VALUE);
            case MAXLINK -> out.int32(VolumeFolders.MAX_LINKS);
            case MAXNAME -> out.int32(FileName.MAX_BYTES);
            case MAXREAD, MAXWRITE -> out.int64(NfsProtocol.MAX_DATA_BYTES);
            case MODE -> out.int32(status.permissions());
            case NUMLINKS -> out.int32((int) status.links());
            case OWNER -> out.text(Integer.toUnsignedString(status.uid()));
            case OWNER_GROUP -> out.text(Integer.toUnsignedString(status.gid()));
            case RAWDEV -> out.int64(0);
            case SPACE_AVAIL, SPACE_FREE -> out.int64(capacity().freeBytes());
            case SPACE_TOTAL -> out.int64(capacity().totalBytes());
            case SPACE_USED -> out.int64(status.allocatedBytes());
            case TIME_ACCESS -> out.time(status.accessed());
            case TIME_DELTA -> out.int64(0).int32(1);
            case TIME_METADATA -> out.time(status.changed());
            case TIME_MODIFY -> out.time(status.modified());
            case TIME_ACCESS_SET, TIME_MODIFY_SET -> throw new IllegalArgumentException(attribute + " is only set");
        }
    }

    private ConfinedFile.Capacity capacity() {
        return export == null
                ? new ConfinedFile.Capacity(0, 0)
                : export.source().capacity();
    }

    /** No guest can make a device. One that the host's root has put in a volume is shown as a device with no number. */
    private int type() {
        return switch (status.type()) {
            case FileStatus.REGULAR -> REGULAR;
            case FileStatus.FOLDER -> FOLDER;
            case FileStatus.SYMLINK -> SYMLINK;
            case FileStatus.SOCKET -> SOCKET;
            case FileStatus.FIFO -> FIFO;
            default -> CHARACTER_DEVICE;
        };
    }
}
