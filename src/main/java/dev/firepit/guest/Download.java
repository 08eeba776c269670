package dev.firepit.guest;

import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/** A stream that pulls replies from the agent only as fast as it is read. */
abstract class Download extends InputStream {
    final Call call;

    private ByteBuffer pending = ByteBuffer.allocate(0);
    private boolean ended;

    Download(Call call) {
        this.call = call;
    }

    /** The bytes that a reply adds to the stream, which may be none. */
    abstract byte[] translate(Reply reply);

    /** Takes in the call's first reply, so that a refusal is thrown before anyone reads. */
    final void start() {
        pending = call.parse(this::accept);
    }

    private ByteBuffer accept(Reply reply) {
        byte[] bytes = translate(reply);
        ended = reply.kind() == Reply.Kind.DONE;
        return ByteBuffer.wrap(bytes);
    }

    @Override
    public final int read() {
        return fill() ? Byte.toUnsignedInt(pending.get()) : -1;
    }

    @Override
    public final int read(byte[] into, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, into.length);
        if (length == 0) {
            return 0;
        }
        if (!fill()) {
            return -1;
        }
        int taken = Math.min(length, pending.remaining());
        pending.get(into, offset, taken);
        return taken;
    }

    private boolean fill() {
        Deadline deadline = Deadline.usual();
        while (!pending.hasRemaining() && !ended) {
            pending = call.next(deadline, this::accept);
        }
        return pending.hasRemaining();
    }

    @Override
    public final void close() {
        call.close();
    }

    /** One file's bytes. */
    static final class OfFile extends Download {
        OfFile(Call call) {
            super(call);
            start();
        }

        @Override
        byte[] translate(Reply reply) {
            return reply.kind() == Reply.Kind.DONE
                    ? new byte[0]
                    : reply.expect(Reply.Kind.DATA).data();
        }
    }
}
