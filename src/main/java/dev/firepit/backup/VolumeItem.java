package dev.firepit.backup;

import dev.firepit.base.host.FileStatus;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.Base64;
import java.util.Objects;

/**
 * One step of a walk over a volume, in a backup's manifest. A folder has one item before its entries, and one with an
 * empty name after them. The top folder has only the second. A guest's names may be any bytes, so they are in base64.
 *
 * @param shared whether the volume is in {@code volumes.dir}
 * @param target what a symbolic link holds
 */
@RegisterForReflection
record VolumeItem(
        boolean shared,
        String name,
        String target,
        long inode,
        long links,
        int mode,
        int uid,
        int gid,
        long modifiedSeconds,
        int modifiedNanos,
        long changedMillis) {
    VolumeItem {
        Objects.requireNonNull(name);
        Objects.requireNonNull(target);
    }

    static VolumeItem of(boolean shared, byte[] name, byte[] target, FileStatus status) {
        Instant modified = status.modified();
        return new VolumeItem(
                shared,
                Base64.getEncoder().encodeToString(name),
                Base64.getEncoder().encodeToString(target),
                status.inode(),
                status.links(),
                status.mode(),
                status.uid(),
                status.gid(),
                modified.getEpochSecond(),
                modified.getNano(),
                status.changed().toEpochMilli());
    }

    byte[] nameBytes() {
        return Base64.getDecoder().decode(name);
    }

    byte[] targetBytes() {
        return Base64.getDecoder().decode(target);
    }

    FileStatus status(long size) {
        Instant modified = Instant.ofEpochSecond(modifiedSeconds, modifiedNanos);
        return new FileStatus(
                0, inode, mode, links, uid, gid, size, size, modified, modified, Instant.ofEpochMilli(changedMillis));
    }
}
