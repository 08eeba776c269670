package dev.firepit.base.host;

import java.nio.ByteBuffer;

/** The JNI calls in {@code confined.c}, for {@link ConfinedFile}. Each returns {@code -errno} on failure. */
final class ConfinedCalls {
    /** The lengths of the arrays that {@link #status}, {@link #list} and {@link #readSymlink} fill. */
    static final int STATUS_FIELDS = 14;

    static final int LIST_BYTES = 8192;
    static final int TARGET_BYTES = 4096;

    private ConfinedCalls() {}

    static native int lookUp(int folder, byte[] path);

    static native int create(int folder, byte[] name);

    static native int reopen(int fd, boolean writable);

    static native int status(int fd, byte[] name, long[] into);

    static native int makeFolder(int folder, byte[] name);

    static native int makeSpecial(int folder, byte[] name, int type);

    static native int makeSymlink(int folder, byte[] name, byte[] target);

    static native int readSymlink(int fd, byte[] into);

    static native int link(int fd, int folder, byte[] name);

    static native int rename(int from, byte[] oldName, int to, byte[] newName);

    static native int remove(int folder, byte[] name, boolean isFolder);

    static native int list(int fd, long position, byte[] into);

    static native int setMode(int fd, int mode);

    static native int setOwner(int fd, int uid, int gid);

    static native int setTimes(int fd, long accessSeconds, int accessNanos, long modifySeconds, int modifyNanos);

    static native int setLength(int fd, long length);

    static native int sync(int fd, boolean filesystem);

    static native int transferDirect(int fd, ByteBuffer buffer, int start, int length, long offset, boolean writing);

    static native int transferArray(int fd, byte[] array, int start, int length, long offset, boolean writing);

    static native long copyRange(int from, int to, long offset, long length);

    static native int space(int fd, long[] into);

    static native int makeSubvolume(int folder, byte[] name, int source);

    static native int deleteSubvolume(int folder, byte[] name);
}
