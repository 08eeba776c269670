package dev.firepit.guest;

import java.util.Locale;

/** A change in a watched folder; {@code name} is relative to it, and empty for an overflow. */
public record FileEvent(Type type, String name) {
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

    static FileEvent from(Reply reply) {
        Type type = reply.expect(Reply.Kind.CHANGE).choice(Type.values());
        return new FileEvent(type, type == Type.OVERFLOW ? "" : GuestPaths.below(reply.name()));
    }
}
