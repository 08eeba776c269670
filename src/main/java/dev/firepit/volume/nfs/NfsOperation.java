package dev.firepit.volume.nfs;

import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The operations that Linux needs of a server that offers no delegations, layouts or access control lists. */
enum NfsOperation {
    UNSUPPORTED(0),
    ACCESS(3),
    CLOSE(4),
    COMMIT(5),
    CREATE(6),
    GETATTR(9),
    GETFH(10),
    LINK(11),
    LOCK(12),
    LOCKT(13),
    LOCKU(14),
    LOOKUP(15),
    OPEN(18),
    OPEN_DOWNGRADE(21),
    PUTFH(22),
    PUTROOTFH(24),
    READ(25),
    READDIR(26),
    READLINK(27),
    REMOVE(28),
    RENAME(29),
    RESTOREFH(31),
    SAVEFH(32),
    SETATTR(34),
    WRITE(38),
    EXCHANGE_ID(42),
    CREATE_SESSION(43),
    DESTROY_SESSION(44),
    FREE_STATEID(45),
    SEQUENCE(53),
    TEST_STATEID(55),
    DESTROY_CLIENTID(57),
    RECLAIM_COMPLETE(58);

    private static final Map<Integer, NfsOperation> BY_NUMBER =
            Stream.of(values()).collect(Collectors.toUnmodifiableMap(NfsOperation::number, operation -> operation));

    private final int number;

    NfsOperation(int number) {
        this.number = number;
    }

    static NfsOperation of(int number) {
        return BY_NUMBER.getOrDefault(number, UNSUPPORTED);
    }

    int number() {
        return number;
    }

    /** Whether it makes or ends a session, and so is a request by itself. */
    boolean standsAlone() {
        return this == EXCHANGE_ID || this == CREATE_SESSION || this == DESTROY_SESSION || this == DESTROY_CLIENTID;
    }
}
