package dev.firepit.volume.nfs;

import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A guest's client id and session, and the latest reply in each slot of that session. Only the serving thread uses it. */
final class NfsSession {
    private static final int SLOTS = 64;
    private static final int MAX_CACHED_BYTES = 4096;
    private static final int USE_NON_PNFS = 0x10000;

    /** With this promise, which {@link ReplyJournal} keeps, Linux needs one request fewer for an exclusive create. */
    private static final int PERSISTENT = 1;

    /** It must be the same on every host, or a guest wouldn't ask for its locks back. */
    private static final String SERVER_NAME = "firepit";

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Answered(RequestId request, byte @Nullable [] reply) {}

    private final NfsClient client;
    private final @Nullable Answered[] slots = new Answered[SLOTS];
    private long clientId = UUID.randomUUID().getLeastSignificantBits();
    private @Nullable UUID id;

    NfsSession(NfsClient client) {
        this.client = client;
    }

    /** A VM has only one client, so a new one ends the old, whatever it calls itself. */
    void exchangeId(XdrWriter out) {
        endClient();
        out.int64(clientId).int32(1).int32(USE_NON_PNFS).int32(0);
        out.int64(0).text(SERVER_NAME).text(SERVER_NAME).int32(0);
    }

    void destroyClientId(XdrReader in) throws NfsException {
        requireClientId(in);
        endClient();
    }

    private void endClient() {
        client.openFiles().closeIf(_ -> true);
        clientId++;
        id = null;
    }

    private void requireClientId(XdrReader in) throws NfsException {
        if (in.int64() != clientId) {
            throw NfsStatus.STALE_CLIENTID.error();
        }
    }

    void create(XdrReader in, XdrWriter out) throws NfsException {
        requireClientId(in);
        int sequence = in.int32();
        in.skip(2 * Integer.BYTES);
        int maxRequest = Math.min(in.count(Integer.MAX_VALUE), NfsProtocol.MAX_MESSAGE_BYTES);
        int maxReply = Math.min(in.count(Integer.MAX_VALUE), NfsProtocol.MAX_MESSAGE_BYTES);
        UUID created = UUID.randomUUID();
        id = created;
        Arrays.fill(slots, null);
        write(created, out);
        out.int32(sequence).int32(PERSISTENT);
        // The second channel is for calls to the guest, of which there are none.
        for (int channel = 0; channel < 2; channel++) {
            out.int32(0).int32(maxRequest).int32(maxReply).int32(MAX_CACHED_BYTES);
            out.int32(Compound.MAX_OPERATIONS).int32(SLOTS).int32(0);
        }
    }

    void destroy(XdrReader in) throws NfsException {
        if (!new UUID(in.int64(), in.int64()).equals(id)) {
            throw NfsStatus.BADSESSION.error();
        }
        id = null;
    }

    static RequestId readSequence(XdrReader in, int xid) throws NfsException {
        var session = new UUID(in.int64(), in.int64());
        int sequence = in.int32();
        int slot = in.int32();
        in.skip(Integer.BYTES);
        if (slot < 0 || slot >= SLOTS) {
            throw NfsStatus.BADSLOT.error();
        }
        return new RequestId(session, slot, sequence, xid);
    }

    static void writeSequence(RequestId request, XdrWriter out) {
        write(request.session(), out);
        out.int32(request.sequence()).int32(request.slot());
        out.int32(SLOTS - 1).int32(SLOTS - 1).int32(0);
    }

    private static void write(UUID session, XdrWriter out) {
        out.int64(session.getMostSignificantBits()).int64(session.getLeastSignificantBits());
    }

    /** Admits a request. Returns its reply if it has had one, which is empty if it was begun and not finished. */
    Optional<byte[]> admit(RequestId request) throws IOException {
        if (!request.session().equals(id)) {
            return Optional.of(client.findInJournals(request).orElseThrow(NfsStatus.BADSESSION::error));
        }
        Answered last = slots[request.slot()];
        int lastSequence = last == null ? 0 : last.request.sequence();
        if (request.sequence() == lastSequence + 1) {
            return Optional.empty();
        }
        if (last == null || request.sequence() != lastSequence) {
            throw NfsStatus.SEQ_MISORDERED.error();
        }
        if (!request.equals(last.request)) {
            throw NfsStatus.SEQ_FALSE_RETRY.error();
        }
        // A request whose reply wasn't kept is one that can be repeated.
        return Optional.ofNullable(last.reply);
    }

    void finish(RequestId request, boolean keepReply, XdrWriter out, int replyAt) {
        if (request.session().equals(id)) {
            boolean kept = keepReply && out.position() - replyAt <= MAX_CACHED_BYTES;
            slots[request.slot()] = new Answered(request, kept ? out.copyFrom(replyAt) : null);
        }
    }
}
