package dev.firepit.base.host;

import java.time.Instant;

/**
 * What {@code stat} says of a file. The ids of its owner and group are unsigned.
 *
 * @param mode has the file's type as well as its permissions
 */
public record FileStatus(
        long device,
        long inode,
        int mode,
        long links,
        int uid,
        int gid,
        long size,
        long allocatedBytes,
        Instant accessed,
        Instant modified,
        Instant changed) {
    public static final int FIFO = 0010000;
    public static final int FOLDER = 0040000;
    public static final int REGULAR = 0100000;
    public static final int SYMLINK = 0120000;
    public static final int SOCKET = 0140000;

    static FileStatus of(long[] fields) {
        return new FileStatus(
                fields[0],
                fields[1],
                (int) fields[2],
                fields[3],
                (int) fields[4],
                (int) fields[5],
                fields[6],
                fields[7] * 512,
                time(fields[8], fields[9]),
                time(fields[10], fields[11]),
                time(fields[12], fields[13]));
    }

    /** A guest can set a time that no {@link Instant} holds. */
    private static Instant time(long seconds, long nanos) {
        return Instant.ofEpochSecond(
                Math.clamp(seconds, Instant.MIN.getEpochSecond(), Instant.MAX.getEpochSecond()),
                Math.clamp(nanos, 0, 999_999_999));
    }

    /** One of this record's constants, or the type of a device. */
    public int type() {
        return mode & 0170000;
    }

    public int permissions() {
        return mode & 07777;
    }

    public boolean isFolder() {
        return type() == FOLDER;
    }

    public boolean isRegular() {
        return type() == REGULAR;
    }

    public boolean isSymlink() {
        return type() == SYMLINK;
    }
}
