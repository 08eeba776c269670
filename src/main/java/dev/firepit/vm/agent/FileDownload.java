package dev.firepit.vm.agent;

import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/** A stream that pulls replies from the agent only as fast as it is read. */
abstract class FileDownload extends InputStream {
    final AgentCall call;

    private ByteBuffer pending = ByteBuffer.allocate(0);
    private boolean ended;

    FileDownload(AgentCall call) {
        this.call = call;
    }

    /** The bytes that a reply adds to the stream, which may be none. */
    abstract byte[] translate(ReplyFrame reply);

    /** Decodes the call's first reply, so that an error is thrown when the stream is opened, not when it is read. */
    final void start() {
        pending = call.parse(this::accept);
    }

    private ByteBuffer accept(ReplyFrame reply) {
        byte[] bytes = translate(reply);
        ended = reply.kind() == ReplyFrame.Kind.DONE;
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
        Deadline deadline = Deadline.standard();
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
    static final class OfFile extends FileDownload {
        OfFile(AgentCall call) {
            super(call);
            start();
        }

        @Override
        byte[] translate(ReplyFrame reply) {
            return reply.kind() == ReplyFrame.Kind.DONE
                    ? new byte[0]
                    : reply.expect(ReplyFrame.Kind.DATA).data();
        }
    }
}
