package dev.firepit.base.host;

import java.io.IOException;

/** A failed call on a {@link ConfinedFile}, with Linux's number for the error. */
public final class ErrnoException extends IOException {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int EBADF = 9;
    public static final int EEXIST = 17;
    public static final int EXDEV = 18;
    public static final int ENOTDIR = 20;
    public static final int EISDIR = 21;
    public static final int EINVAL = 22;
    public static final int ENOTTY = 25;
    public static final int ENOSPC = 28;
    public static final int EROFS = 30;
    public static final int EMLINK = 31;
    public static final int ENAMETOOLONG = 36;
    public static final int ENOSYS = 38;
    public static final int ENOTEMPTY = 39;
    public static final int ELOOP = 40;
    public static final int EOPNOTSUPP = 95;
    public static final int ESTALE = 116;
    public static final int EDQUOT = 122;

    private static final long serialVersionUID = 1;

    private final int errno;

    public ErrnoException(int errno) {
        this(errno, describe(errno));
    }

    public ErrnoException(int errno, String message) {
        super(message);
        this.errno = errno;
    }

    private static String describe(int errno) {
        NativeLibrary.load();
        return String.valueOf(Syscalls.describe(errno));
    }

    public int errno() {
        return errno;
    }

    /** Whether the file is gone. A network filesystem reports a file that another host has deleted as stale. */
    public boolean isMissing() {
        return errno == ENOENT || errno == ESTALE;
    }

    /** A missing file is an ordinary answer, and too frequent to pay for a stack trace. */
    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }
}
