package dev.firepit.volume.nfs;

import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs the operations of one request in order, up to the first that fails. */
final class Compound {
    static final int MAX_OPERATIONS = 16;

    private static final int MINOR_VERSION = 1;

    private final NfsSession session;
    private final NfsCall call;
    private final XdrReader in;
    private final XdrWriter out;
    private final int xid;
    private @Nullable RequestId request;
    private boolean keepReply;
    private byte @Nullable [] earlierReply;

    Compound(NfsSession session, NfsCall call, int xid) {
        this.session = session;
        this.call = call;
        this.xid = xid;
        in = call.in;
        out = call.out;
    }

    /** Returns false if the request was postponed. */
    boolean run() throws NfsException {
        byte[] tag = in.opaque();
        int minorVersion = in.int32();
        int count = in.count(Integer.MAX_VALUE);
        int replyAt = out.reserve();
        int countAt = out.opaque(tag).reserve();
        if (minorVersion != MINOR_VERSION || count > MAX_OPERATIONS) {
            out.fill(replyAt, (count > MAX_OPERATIONS ? NfsStatus.TOO_MANY_OPS : NfsStatus.MINOR_VERS_MISMATCH).code());
            return true;
        }
        int status = NfsStatus.OK;
        for (int index = 0; index < count && status == NfsStatus.OK; index++) {
            status = runNext(index, count);
            if (call.isPostponed()) {
                return false;
            }
            if (earlierReply != null) {
                out.rewind(replyAt);
                out.raw(earlierReply);
                return true;
            }
            out.fill(replyAt, status);
            out.fill(countAt, index + 1);
        }
        if (request != null) {
            session.finish(request, keepReply, out, replyAt);
            call.journalReply(replyAt);
        }
        return true;
    }

    private int runNext(int index, int count) throws NfsException {
        int number = in.int32();
        int statusAt = out.int32(number).reserve();
        NfsOperation operation = NfsOperation.of(number);
        try {
            requirePosition(operation, index, count);
            run(operation);
            return NfsStatus.OK;
        } catch (IOException e) {
            NfsStatus status = NfsStatus.of(e);
            // Only these two have more to say when they fail: the lock that is in the way, and the attributes set.
            if (status != NfsStatus.DENIED) {
                out.rewind(statusAt + Integer.BYTES);
            }
            if (operation == NfsOperation.SETATTR) {
                out.bitmap(0);
            }
            out.fill(statusAt, status.code());
            return status.code();
        }
    }

    private void requirePosition(NfsOperation operation, int index, int count) throws NfsException {
        if (operation.standsAlone()) {
            if (count > 1) {
                throw NfsStatus.NOT_ONLY_OP.error();
            }
        } else if ((index == 0) != (operation == NfsOperation.SEQUENCE)) {
            throw (index == 0 ? NfsStatus.OP_NOT_IN_SESSION : NfsStatus.SEQUENCE_POS).error();
        }
        if (out.position() > NfsProtocol.MAX_DATA_BYTES) {
            throw NfsStatus.REP_TOO_BIG.error();
        }
    }

    private void run(NfsOperation operation) throws IOException {
        switch (operation) {
            case EXCHANGE_ID -> session.exchangeId(out);
            case CREATE_SESSION -> session.create(in, out);
            case DESTROY_SESSION -> session.destroy(in);
            case DESTROY_CLIENTID -> session.destroyClientId(in);
            case SEQUENCE -> sequence();
            case RECLAIM_COMPLETE -> {
                in.skip(Integer.BYTES);
                call.client.endReclaims();
            }
            case PUTROOTFH -> call.setHandle(NfsHandle.OF_ALL_MOUNTS);
            case PUTFH -> call.setHandle(NfsHandle.read(in));
            case GETFH -> call.handle().write(out);
            case SAVEFH -> call.saveHandle();
            case RESTOREFH -> call.setHandle(call.savedHandle());
            case LOOKUP -> Lookups.lookUp(call);
            case GETATTR -> Lookups.getAttributes(call);
            case ACCESS -> Lookups.access(call);
            case READLINK -> out.opaque(call.file().readSymlink());
            case READDIR -> Lookups.list(call);
            case CREATE -> FolderChanges.create(call);
            case LINK -> FolderChanges.link(call);
            case REMOVE -> FolderChanges.remove(call);
            case RENAME -> FolderChanges.rename(call);
            case OPEN -> Opens.open(call);
            case OPEN_DOWNGRADE -> Opens.downgrade(call);
            case CLOSE -> Opens.close(call);
            case TEST_STATEID -> Opens.testStateIds(call);
            case READ -> FileAccess.read(call);
            case WRITE -> FileAccess.write(call);
            case COMMIT -> FileAccess.commit(call);
            case SETATTR -> FileAccess.setAttributes(call);
            case LOCK -> RangeLocks.lock(call);
            case LOCKT -> RangeLocks.test(call);
            case LOCKU -> RangeLocks.unlock(call);
            case FREE_STATEID -> RangeLocks.free(call);
            case UNSUPPORTED -> throw NfsStatus.NOTSUPP.error();
        }
    }

    private void sequence() throws IOException {
        RequestId id = NfsSession.readSequence(in, xid);
        keepReply = in.flag();
        Optional<byte[]> earlier = session.admit(id);
        earlierReply = earlier.filter(reply -> reply.length > 0).orElse(null);
        request = id;
        call.begin(id, earlier.isPresent());
        NfsSession.writeSequence(id, out);
    }
}
