package dev.firepit.vm.agent;

import dev.firepit.base.host.ByteRange;
import java.time.Duration;

/**
 * The disks and mounts of one build step. Only a newly booted VM gets these calls, so its agent is never too old for
 * them, whichever version made its disk.
 */
public final class GuestMounts {
    /** The folder for the disks and files that mounts are bound from. It is in memory, and on no disk. */
    public static final String STAGING = "/run/firepit/build";

    /** Unmounting a disk writes out all that the step left in the guest's page cache. */
    private static final Duration DEADLINE = Duration.ofMinutes(10);

    private final AgentConnectionPool connections;

    GuestMounts(AgentConnectionPool connections) {
        this.connections = connections;
    }

    /** Mounts an ext4 image on the spare drive at a new folder. A writable one is grown to fill its range. */
    public void attachDisk(ByteRange range, boolean writable, String folder) {
        request(new RequestFrame(AgentOperation.ATTACH_DISK)
                .size(range.offset())
                .size(range.length())
                .flag(writable)
                .path("folder", folder));
    }

    /** Binds a file or folder from under {@link #STAGING} at the target, which is made if it is missing. */
    public void bind(String source, String target, boolean readOnly) {
        mount(target, readOnly, "." + source.substring(STAGING.length()), "");
    }

    /** Mounts an empty tmpfs. With a size of 0, it may take half of the guest's memory. */
    public void tmpfs(String target, long bytes, boolean readOnly) {
        mount(target, readOnly, "", bytes == 0 ? "" : "size=" + bytes);
    }

    private void mount(String target, boolean readOnly, String source, String options) {
        request(new RequestFrame(AgentOperation.MOUNT)
                .path("target", target)
                .flag(readOnly)
                .text("source", source)
                .text("options", options));
    }

    /**
     * Undoes all the other calls, and removes the mount points that they made. When it returns, each disk has been
     * written out in full.
     */
    public void unmountAll() {
        request(new RequestFrame(AgentOperation.UNMOUNT_ALL));
    }

    private void request(RequestFrame request) {
        connections.request(request, Deadline.in(DEADLINE));
    }
}
