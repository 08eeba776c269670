package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import java.util.ArrayList;
import java.util.List;

/**
 * The user for whom a guest's kernel makes a request, and POSIX's rules on what that user may do. They keep a guest's
 * users apart from each other. They don't confine the guest, which can claim to be anyone.
 */
record GuestUser(int uid, int gid, List<Integer> groups) {
    static final int READ = 4;
    static final int WRITE = 2;
    static final int EXECUTE = 1;

    static final GuestUser NOBODY = new GuestUser(65_534, 65_534, List.of());

    private static final int SET_UID = 04000;
    private static final int SET_GID = 02000;
    private static final int STICKY = 01000;
    private static final int MAX_GROUPS = 16;

    /** Reads the body of an AUTH_SYS credential. */
    static GuestUser read(XdrReader in) throws NfsException {
        in.skip(Integer.BYTES);
        var _ = in.opaque();
        int uid = in.int32();
        int gid = in.int32();
        var groups = new ArrayList<Integer>();
        for (int left = in.count(MAX_GROUPS); left > 0; left--) {
            groups.add(in.int32());
        }
        return new GuestUser(uid, gid, groups);
    }

    boolean may(int rights, FileStatus file) {
        if (uid == 0) {
            return (rights & EXECUTE) == 0 || file.isFolder() || (file.mode() & 0111) != 0;
        }
        int shift = uid == file.uid() ? 6 : isIn(file.gid()) ? 3 : 0;
        return ((file.mode() >> shift) & rights) == rights;
    }

    void require(int rights, FileStatus file) throws NfsException {
        if (!may(rights, file)) {
            throw NfsStatus.ACCESS.error();
        }
    }

    /** To run a program, the guest's kernel has to read it. */
    void requireReadable(FileStatus file) throws NfsException {
        if (!may(EXECUTE, file)) {
            require(READ, file);
        }
    }

    boolean owns(FileStatus file) {
        return uid == 0 || uid == file.uid();
    }

    void requireOwner(FileStatus file) throws NfsException {
        if (!owns(file)) {
            throw NfsStatus.PERM.error();
        }
    }

    void requireMayRemove(FileStatus folder, FileStatus entry) throws NfsException {
        require(WRITE | EXECUTE, folder);
        if ((folder.mode() & STICKY) != 0 && !owns(folder)) {
            requireOwner(entry);
        }
    }

    void requireMayChown(FileStatus file, int newUid, int newGid) throws NfsException {
        requireOwner(file);
        if (uid != 0 && (newUid != file.uid() || (newGid != file.gid() && !isIn(newGid)))) {
            throw NfsStatus.PERM.error();
        }
    }

    /** The mode that a chmod gives. No file gets a bit that would make a program on the host run as another user. */
    int allowedMode(int wanted, FileStatus file) {
        if (!file.isFolder()) {
            return wanted & 07777 & ~(SET_UID | SET_GID);
        }
        return wanted & 07777 & ~(uid == 0 || isIn(file.gid()) ? 0 : SET_GID);
    }

    /** Gives a new file its owner and mode. A folder with the setgid bit passes its group on, and the bit to folders. */
    void takeOver(ConfinedFile file, int mode, boolean isFolder, FileStatus parent) throws ErrnoException {
        int inherited = parent.mode() & SET_GID;
        file.setOwner(uid, inherited == 0 ? gid : parent.gid());
        file.setMode((mode & (STICKY | 0777)) | (isFolder ? inherited : 0));
    }

    private boolean isIn(int group) {
        return group == gid || groups.contains(group);
    }
}
