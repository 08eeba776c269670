package dev.firepit.volume.nfs;

import java.io.IOException;
import org.jboss.logging.Logger;

/** Answers one guest's remote procedure calls (RFC 5531). */
final class NfsProtocol {
    static final int MAX_DATA_BYTES = 1 << 20;
    static final int MAX_MESSAGE_BYTES = MAX_DATA_BYTES + 4096;

    private static final Logger LOG = Logger.getLogger(NfsProtocol.class);

    private static final int CALL = 0;
    private static final int REPLY = 1;
    private static final int RPC_VERSION = 2;
    private static final int PROGRAM = 100_003;
    private static final int VERSION = 4;
    private static final int NULL_PROCEDURE = 0;
    private static final int COMPOUND = 1;
    private static final int AUTH_SYS = 1;
    private static final int MAX_AUTH_BYTES = 400;

    private static final int SUCCESS = 0;
    private static final int PROGRAM_UNAVAILABLE = 1;
    private static final int PROCEDURE_UNAVAILABLE = 3;
    static final int SYSTEM_ERROR = 5;

    private final NfsClient client;
    private final NfsSession session;
    private boolean hasLoggedFault;

    NfsProtocol(NfsClient client) {
        this.client = client;
        session = new NfsSession(client);
    }

    /**
     * Writes the reply to a call. Fails if it isn't one.
     *
     * @param mayWait lets this return false, in which case nothing was done, and the call must be passed in again later
     */
    boolean answer(XdrReader in, XdrWriter out, boolean mayWait) throws IOException {
        int xid = in.int32();
        if (in.int32() != CALL || in.int32() != RPC_VERSION) {
            throw NfsStatus.BADXDR.error();
        }
        int program = in.int32();
        int version = in.int32();
        int procedure = in.int32();
        int flavor = in.int32();
        var credential = new XdrReader(in.slice(MAX_AUTH_BYTES));
        GuestUser user = flavor == AUTH_SYS ? GuestUser.read(credential) : GuestUser.NOBODY;
        in.skip(Integer.BYTES);
        var _ = in.slice(MAX_AUTH_BYTES);

        // The call is accepted, with an empty verifier.
        int resultAt = out.int32(xid).int32(REPLY).int32(0).int64(0).position();
        if (program != PROGRAM || version != VERSION) {
            out.int32(PROGRAM_UNAVAILABLE);
            return true;
        }
        if (procedure != COMPOUND) {
            out.int32(procedure == NULL_PROCEDURE ? SUCCESS : PROCEDURE_UNAVAILABLE);
            return true;
        }
        try (var call = new NfsCall(client, user, in, out.int32(SUCCESS), mayWait)) {
            return new Compound(session, call, xid).run();
        } catch (RuntimeException e) {
            if (!hasLoggedFault) {
                hasLoggedFault = true;
                LOG.error("a guest's request to a volume failed", e);
            }
            out.rewind(resultAt);
            out.int32(SYSTEM_ERROR);
            return true;
        }
    }
}
