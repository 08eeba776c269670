package dev.firepit.volume;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import org.jspecify.annotations.Nullable;

/** The owner, group and mode that a client asks for. Each may be left to a default. */
public record OwnerAndMode(
        @Nullable Long uid, @Nullable Long gid, @Nullable Long mode) {
    /** The account {@code user} of the built-in templates. */
    private static final long DEFAULT_ID = 1000;

    static final OwnerAndMode NEW_FILE = new OwnerAndMode(DEFAULT_ID, DEFAULT_ID, 0644L);
    static final OwnerAndMode NEW_FOLDER = new OwnerAndMode(DEFAULT_ID, DEFAULT_ID, 0755L);

    /** The next number is -1 to the kernel, which means no change. */
    private static final long MAX_ID = 0xfffffffeL;

    public OwnerAndMode {
        check("uid", uid, MAX_ID);
        check("gid", gid, MAX_ID);
        check("mode", mode, 07777);
    }

    private static void check(String field, @Nullable Long value, long max) {
        if (value != null && (value < 0 || value > max)) {
            throw FirepitException.invalid(field, "must be from 0 to " + max);
        }
    }

    /** What a file that replaces this one inherits. New content gets no setuid or setgid bit unasked. */
    static OwnerAndMode inheritedFrom(FileStatus old) {
        return new OwnerAndMode(Integer.toUnsignedLong(old.uid()), Integer.toUnsignedLong(old.gid()), (long)
                (old.permissions() & 01777));
    }

    public OwnerAndMode orElse(OwnerAndMode other) {
        return new OwnerAndMode(
                uid == null ? other.uid : uid, gid == null ? other.gid : gid, mode == null ? other.mode : mode);
    }

    OwnerAndMode withMode(@Nullable Long other) {
        return new OwnerAndMode(uid, gid, other);
    }

    void applyTo(ConfinedFile file) throws ErrnoException {
        if (uid != null || gid != null) {
            file.setOwner(
                    uid == null ? ConfinedFile.UNCHANGED : uid.intValue(),
                    gid == null ? ConfinedFile.UNCHANGED : gid.intValue());
        }
        if (mode != null) {
            file.setMode(mode.intValue());
        }
    }
}
