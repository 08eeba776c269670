package dev.firepit.volume.nfs;

import dev.firepit.base.host.ErrnoException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/**
 * Keeps a sandbox's latest requests that change a folder, with their replies, in a file. If a suspend or the server's
 * death loses such a reply, the guest sends the request again, and it must not be applied twice. The file isn't synced,
 * since a guest that was running doesn't survive a loss of power.
 */
final class ReplyJournal implements AutoCloseable {
    private static final int RECORD_BYTES = 1024;
    private static final int HEADER_BYTES = 2 * Long.BYTES + 3 * Integer.BYTES;

    /** The reply to a request that was begun, and may or may not have been applied. */
    static final byte[] UNFINISHED = {};

    private final StateFile file;

    ReplyJournal(Path path) {
        file = new StateFile(path);
    }

    /** A failure is ignored, or a guest couldn't delete a file from a full disk. */
    void record(RequestId request, byte[] reply) {
        if (reply.length > RECORD_BYTES - HEADER_BYTES) {
            return;
        }
        ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + reply.length)
                .put(headerOf(request))
                .putInt(reply.length)
                .put(reply);
        try {
            file.open().write(bytes.flip(), (long) request.slot() * RECORD_BYTES);
        } catch (ErrnoException ignored) {
            // The request is then as safe as with a server that keeps no journal.
        }
    }

    Optional<byte[]> find(RequestId request) throws ErrnoException {
        if (!file.exists()) {
            return Optional.empty();
        }
        var bytes = ByteBuffer.allocate(RECORD_BYTES);
        var _ = file.open().read(bytes, (long) request.slot() * RECORD_BYTES);
        ByteBuffer header = headerOf(request);
        int length = bytes.getInt(header.limit());
        if (!bytes.slice(0, header.limit()).equals(header) || length < 0 || length > RECORD_BYTES - HEADER_BYTES) {
            return Optional.empty();
        }
        return Optional.of(Arrays.copyOfRange(bytes.array(), HEADER_BYTES, HEADER_BYTES + length));
    }

    private static ByteBuffer headerOf(RequestId request) {
        return ByteBuffer.allocate(HEADER_BYTES - Integer.BYTES)
                .putLong(request.session().getMostSignificantBits())
                .putLong(request.session().getLeastSignificantBits())
                .putInt(request.sequence())
                .putInt(request.xid())
                .flip();
    }

    @Override
    public void close() {
        file.close();
    }
}
