package dev.firepit.volume.nfs;

/**
 * What a guest calls a file. It stays the same through renames, restarts and moves. It is no secret and grants nothing:
 * {@link FileFinder} only ever looks for it beneath a mount that the guest has.
 *
 * @param export the key of the mount, or 0 for the folder that holds the mounts
 * @param inode 0 for the top of a mount, which so outlives even a restore from a backup
 * @param generation tells a file from a later one with the same inode number
 */
record NfsHandle(long export, long inode, long generation, boolean isFolder) {
    static final NfsHandle OF_ALL_MOUNTS = topOf(0);

    private static final int BYTES = 3 * Long.BYTES + Integer.BYTES;

    static NfsHandle topOf(long export) {
        return new NfsHandle(export, 0, 0, true);
    }

    boolean isTop() {
        return inode == 0;
    }

    static NfsHandle read(XdrReader in) throws NfsException {
        if (in.int32() != BYTES) {
            throw NfsStatus.BADHANDLE.error();
        }
        return new NfsHandle(in.int64(), in.int64(), in.int64(), in.flag());
    }

    void write(XdrWriter out) {
        out.int32(BYTES).int64(export).int64(inode).int64(generation).flag(isFolder);
    }
}
