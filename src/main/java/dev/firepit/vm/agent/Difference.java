package dev.firepit.vm.agent;

import java.util.Locale;

/**
 * A path at which two disks differ. The type and size are those on the second disk, unless the path was removed.
 *
 * @param path absolute, with U+FFFD for bytes that aren't UTF-8
 * @param size 0 for a directory
 */
public record Difference(String path, Change change, FileInfo.Type type, long size) {
    /** The protocol sends these by ordinal, so their order must not change. */
    public enum Change {
        ADDED,
        CHANGED,
        REMOVED;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static Difference from(ReplyFrame reply) {
        String path = reply.expect(ReplyFrame.Kind.DIFFERENCE).text();
        if (!path.startsWith("/") || GuestPaths.hasDotDot(path)) {
            throw ReplyFrame.protocolViolation("a file that can't exist");
        }
        return new Difference(path, reply.choice(Change.values()), reply.choice(FileInfo.Type.values()), reply.size());
    }
}
