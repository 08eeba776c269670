package dev.firepit.base.host;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** What a file server does with a {@link ConfinedFile}, beyond reading and writing it. The calls are in {@code served.c}. */
public final class ServedFiles {
    private static final int F_OFD_GETLK = 36;
    private static final int F_OFD_SETLK = 37;
    private static final int F_OFD_SETLKW = 38;
    private static final int F_RDLCK = 0;
    private static final int F_WRLCK = 1;
    private static final int F_UNLCK = 2;
    private static final int EAGAIN = 11;
    private static final int MAX_PATH_BYTES = 4096;

    /** A lock that another descriptor holds. Here, a range with no length has no end. */
    public record HeldLock(ByteRange range, boolean exclusive) {}

    private ServedFiles() {}

    /**
     * Makes a bind mount of the folder that is attached nowhere, and that lasts until the result is closed. Nothing
     * outside the folder can be reached from it. It follows no symbolic link, opens no device and runs no program.
     */
    public static ConfinedFile bindAlone(ConfinedFile folder, boolean readOnly) throws ErrnoException {
        return new ConfinedFile(folder.use(fd -> bind(fd, readOnly)));
    }

    /** Opens a file of the server's own for reading and writing. No guest may have a say in this path. */
    public static ConfinedFile openOrCreate(Path file) throws ErrnoException {
        NativeLibrary.load();
        int flags = FileHandle.READ_WRITE | FileHandle.CREATE | FileHandle.NO_FOLLOW;
        return new ConfinedFile(ConfinedFile.check(Syscalls.open(Syscalls.nulTerminated(file), flags, 0600)));
    }

    /** A number that differs for a later file with the same inode number, or 0 if the filesystem can't tell. */
    public static long generation(ConfinedFile file) throws ErrnoException {
        return file.use(ServedFiles::handleHash);
    }

    /** An inode's path from the top of the btrfs subvolume that this open folder is in. Elsewhere it gives ENOTTY. */
    public static List<FileName> btrfsPath(ConfinedFile folder, long inode) throws ErrnoException {
        var path = new byte[MAX_PATH_BYTES];
        long length = folder.use(fd -> pathOfInode(fd, inode, path));
        var names = new ArrayList<FileName>();
        // A slash follows each name.
        for (int start = 0, end = 0; end < length; end++) {
            if (path[end] == '/') {
                names.add(FileName.of(Arrays.copyOfRange(path, start, end)));
                start = end + 1;
            }
        }
        return names;
    }

    public static boolean isOnBtrfs(ConfinedFile file) throws ErrnoException {
        return file.use(ServedFiles::checkBtrfs) == 1;
    }

    /**
     * The bytes of a file's extents that the file no longer refers to.
     *
     * @param opened any open file or folder in the same btrfs subvolume
     */
    public static long btrfsUnreferencedBytes(ConfinedFile opened, long inode) throws ErrnoException {
        return opened.use(fd -> unreferencedBytes(fd, inode));
    }

    /** Sets times to the present by the filesystem's own clock, which may lag behind the server's. */
    public static void touch(ConfinedFile file, boolean accessed, boolean modified) throws ErrnoException {
        file.use(fd -> setTimesToNow(fd, accessed, modified));
    }

    /** Locks a range for this descriptor, until it is unlocked or closed. Returns false if another is in the way. */
    public static boolean tryLock(ConfinedFile file, boolean exclusive, ByteRange range) throws ErrnoException {
        try {
            var _ = control(file, F_OFD_SETLK, exclusive ? F_WRLCK : F_RDLCK, range);
            return true;
        } catch (ErrnoException e) {
            if (e.errno() != EAGAIN) {
                throw e;
            }
            return false;
        }
    }

    /** Waits for an exclusive lock. */
    public static void awaitLock(ConfinedFile file, ByteRange range) throws ErrnoException {
        var _ = control(file, F_OFD_SETLKW, F_WRLCK, range);
    }

    public static void unlock(ConfinedFile file, ByteRange range) throws ErrnoException {
        var _ = control(file, F_OFD_SETLK, F_UNLCK, range);
    }

    /** A lock that would be in the way of this one. */
    public static Optional<HeldLock> conflict(ConfinedFile file, boolean exclusive, ByteRange range)
            throws ErrnoException {
        long[] held = control(file, F_OFD_GETLK, exclusive ? F_WRLCK : F_RDLCK, range);
        return held[0] == F_UNLCK
                ? Optional.empty()
                : Optional.of(new HeldLock(new ByteRange(held[1], held[2]), held[0] == F_WRLCK));
    }

    private static long[] control(ConfinedFile file, int command, int type, ByteRange range) throws ErrnoException {
        long[] lock = {type, range.offset(), range.length()};
        file.use(fd -> controlLock(fd, command, lock));
        return lock;
    }

    /** How many descriptors this process may have open. */
    public static long descriptorLimit() {
        NativeLibrary.load();
        return maxOpenFiles();
    }

    private static native int bind(int folder, boolean readOnly);

    private static native long handleHash(int fd);

    private static native int pathOfInode(int fd, long inode, byte[] into);

    private static native int checkBtrfs(int fd);

    private static native long unreferencedBytes(int fd, long inode);

    private static native int setTimesToNow(int fd, boolean accessed, boolean modified);

    private static native int controlLock(int fd, int command, long[] lock);

    private static native long maxOpenFiles();
}
