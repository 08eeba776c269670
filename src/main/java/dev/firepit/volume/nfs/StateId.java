package dev.firepit.volume.nfs;

/**
 * Names an open file, or one process's locks on it.
 *
 * @param version rises with each change, and is 0 for the latest
 */
record StateId(int version, long number) {
    private static final int OURS = 1;

    /** Stands for no open file, as in a truncate by path. */
    static final StateId NONE = new StateId(0, 0);

    static StateId read(XdrReader in) throws NfsException {
        var id = new StateId(in.int32(), in.int64());
        return in.int32() == OURS ? id : NONE;
    }

    void write(XdrWriter out) {
        out.int32(version).int64(number).int32(OURS);
    }
}
