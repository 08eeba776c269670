package dev.firepit.vm.agent;

import java.util.Locale;

/**
 * A change in a watched folder.
 *
 * @param name relative to the folder, and empty for an overflow
 * @param uploaded whether it is the creation of a file by an upload, which older agents don't report
 */
public record FileEvent(Type type, String name, boolean uploaded) {
    /** The protocol sends these by ordinal, so their order must not change. */
    public enum Type {
        /** A file was created, or was moved to this name. */
        CREATE,
        WRITE,
        REMOVE,
        /** A file was moved away from this name. */
        RENAME,
        /** A file's mode, owner or times changed. */
        CHMOD,
        /** Changes came faster than they were read, and some are lost. */
        OVERFLOW;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static FileEvent from(ReplyFrame reply) {
        Type type = reply.expect(ReplyFrame.Kind.CHANGE).choice(Type.values());
        return type == Type.OVERFLOW
                ? new FileEvent(type, "", false)
                : new FileEvent(type, GuestPaths.requireRelative(reply.name()), reply.optionalFlag());
    }
}
