package dev.firepit.volume.nfs;

import dev.firepit.base.host.ErrnoException;
import java.io.IOException;
import java.util.stream.Stream;

/** The results of an operation, with the protocol's names and numbers. */
enum NfsStatus {
    PERM(1),
    NOENT(2),
    IO(5),
    ACCESS(13),
    EXIST(17),
    XDEV(18),
    NOTDIR(20),
    ISDIR(21),
    INVAL(22),
    FBIG(27),
    NOSPC(28),
    ROFS(30),
    MLINK(31),
    NAMETOOLONG(63),
    NOTEMPTY(66),
    DQUOT(69),
    STALE(70),
    BADHANDLE(10001),
    NOTSUPP(10004),
    TOOSMALL(10005),
    BADTYPE(10007),
    DENIED(10010),
    GRACE(10013),
    RESOURCE(10018),
    NOFILEHANDLE(10020),
    MINOR_VERS_MISMATCH(10021),
    STALE_CLIENTID(10022),
    OLD_STATEID(10024),
    BAD_STATEID(10025),
    SYMLINK(10029),
    ATTRNOTSUPP(10032),
    RECLAIM_BAD(10034),
    BADXDR(10036),
    OPENMODE(10038),
    BADOWNER(10039),
    BADSESSION(10052),
    BADSLOT(10053),
    SEQ_MISORDERED(10063),
    SEQUENCE_POS(10064),
    REP_TOO_BIG(10066),
    TOO_MANY_OPS(10070),
    OP_NOT_IN_SESSION(10071),
    SEQ_FALSE_RETRY(10076),
    NOT_ONLY_OP(10081);

    static final int OK = 0;

    private final int code;

    NfsStatus(int code) {
        this.code = code;
    }

    int code() {
        return code;
    }

    NfsException error() {
        return new NfsException(this);
    }

    static NfsStatus of(IOException failure) {
        return switch (failure) {
            case NfsException refusal -> refusal.status();
            case ErrnoException call -> ofErrno(call.errno());
            default -> IO;
        };
    }

    private static NfsStatus ofErrno(int errno) {
        return switch (errno) {
            case ErrnoException.ENAMETOOLONG -> NAMETOOLONG;
            case ErrnoException.ENOTEMPTY -> NOTEMPTY;
            case ErrnoException.ELOOP -> SYMLINK;
            case ErrnoException.EDQUOT -> DQUOT;
            // A mount's descriptors are closed when it is removed.
            case ErrnoException.ESTALE, ErrnoException.EBADF -> STALE;
            // Up to here, the protocol has the same numbers as Linux.
            default ->
                Stream.of(values())
                        .filter(status -> status.code == errno && errno <= MLINK.code)
                        .findFirst()
                        .orElse(IO);
        };
    }
}
