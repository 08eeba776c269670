package dev.firepit.volume.nfs;

import static dev.firepit.volume.nfs.FileAttribute.MODE;
import static dev.firepit.volume.nfs.FileAttribute.OWNER;
import static dev.firepit.volume.nfs.FileAttribute.OWNER_GROUP;
import static dev.firepit.volume.nfs.FileAttribute.SIZE;
import static dev.firepit.volume.nfs.FileAttribute.TIME_ACCESS_SET;
import static dev.firepit.volume.nfs.FileAttribute.TIME_MODIFY_SET;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.ServedFiles;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The attributes that a guest sets on a file. Those that are null stay as they are. */
record AttributeChange(
        long bitmap,
        @Nullable Long size,
        @Nullable Integer mode,
        @Nullable Integer uid,
        @Nullable Integer gid,
        @Nullable NewTime accessed,
        @Nullable NewTime modified) {
    private static final long SETTABLE =
            FileAttribute.bitmapOf(SIZE, MODE, OWNER, OWNER_GROUP, TIME_ACCESS_SET, TIME_MODIFY_SET);
    private static final int MAX_BYTES = 1024;

    /** @param value null for the present time */
    record NewTime(@Nullable Instant value) {}

    static AttributeChange read(XdrReader request) throws NfsException {
        long bitmap = request.bitmap();
        var in = new XdrReader(request.slice(MAX_BYTES));
        if ((bitmap & ~SETTABLE) != 0) {
            throw NfsStatus.ATTRNOTSUPP.error();
        }
        return new AttributeChange(
                bitmap,
                SIZE.isIn(bitmap) ? in.offset() : null,
                MODE.isIn(bitmap) ? in.int32() : null,
                OWNER.isIn(bitmap) ? id(in) : null,
                OWNER_GROUP.isIn(bitmap) ? id(in) : null,
                TIME_ACCESS_SET.isIn(bitmap) ? time(in) : null,
                TIME_MODIFY_SET.isIn(bitmap) ? time(in) : null);
    }

    private static int id(XdrReader in) throws NfsException {
        try {
            return Integer.parseUnsignedInt(in.text());
        } catch (NumberFormatException e) {
            throw NfsStatus.BADOWNER.error();
        }
    }

    private static NewTime time(XdrReader in) throws NfsException {
        if (!in.flag()) {
            return new NewTime(null);
        }
        long seconds = Math.clamp(in.int64(), Instant.MIN.getEpochSecond(), Instant.MAX.getEpochSecond());
        return new NewTime(Instant.ofEpochSecond(seconds, in.count(999_999_999)));
    }

    int modeOfNewFile() {
        return requireNonNullElse(mode, 0600);
    }

    /** Checks the right to all but the size, which may come from the way that the file was opened. */
    void requireAllowed(GuestUser user, FileStatus file) throws NfsException {
        if (uid != null || gid != null) {
            user.requireMayChown(file, requireNonNullElse(uid, file.uid()), requireNonNullElse(gid, file.gid()));
        }
        if (mode != null || given(accessed) != null || given(modified) != null) {
            user.requireOwner(file);
        }
        if ((accessed != null || modified != null) && size == null && !user.owns(file)) {
            user.require(GuestUser.WRITE, file);
        }
    }

    /** Sets all but the size. */
    void apply(GuestUser user, ConfinedFile file) throws ErrnoException {
        if (uid != null || gid != null) {
            file.setOwner(
                    requireNonNullElse(uid, ConfinedFile.UNCHANGED), requireNonNullElse(gid, ConfinedFile.UNCHANGED));
        }
        if (mode != null) {
            file.setMode(user.allowedMode(mode, file.status()));
        }
        if (given(accessed) != null || given(modified) != null) {
            file.setTimes(given(accessed), given(modified));
        }
        if (isNow(accessed) || isNow(modified)) {
            ServedFiles.touch(file, isNow(accessed), isNow(modified));
        }
    }

    private static @Nullable Instant given(@Nullable NewTime time) {
        return time == null ? null : time.value;
    }

    private static boolean isNow(@Nullable NewTime time) {
        return time != null && time.value == null;
    }
}
