package dev.firepit.vm.agent;

import java.util.Locale;

/**
 * A change in a watched folder.
 *
 * @param name relative to the folder, and empty for an overflow
 * @param uploaded whether it is the creation of a file by an upload, which older agents don't report
 */
public record FileEvent(Type type, String name, boolean uploaded) {
    /** The order is the protocol's. */
    public enum Type {
        /** Also the new name of what was moved. */
        CREATE,
        WRITE,
        REMOVE,
        /** The old name of what was moved. */
        RENAME,
        /** Mode, owner or times. */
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
                : new FileEvent(type, GuestPaths.below(reply.name()), reply.optionalFlag());
    }
}
