package dev.firepit.volume.nfs;

import dev.firepit.base.error.Undo;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Splits a guest's TCP stream into requests (RFC 5531, section 11). It reads no more while a reply is unsent. */
final class NfsConnection implements AutoCloseable {
    private static final int LAST_FRAGMENT = 0x80000000;
    private static final int READ_AHEAD_BYTES = 16 * 1024;

    /** A request for a lock waits here, because a guest that is refused asks again only after seconds. */
    private static final Duration MAX_POSTPONEMENT = Duration.ofSeconds(20);

    private static final int MAX_POSTPONED = 16;
    private static final int MAX_POSTPONED_BYTES = 2048;

    private record Postponed(ByteBuf request, long until) {}

    private final SocketChannel socket;
    private final SelectionKey key;
    private final NfsProtocol protocol;
    private final Deque<Postponed> postponed = new ArrayDeque<>();
    private final ByteBuf received = Unpooled.directBuffer(0);
    private final ByteBuf unsent = Unpooled.directBuffer(0);

    NfsConnection(SocketChannel socket, Selector selector, NfsProtocol protocol) throws IOException {
        this.socket = socket;
        this.protocol = protocol;
        try (var undo = new Undo()) {
            undo.add(this::close);
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
            key = socket.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            undo.dismiss();
        }
    }

    /** Does what can be done without waiting for the guest. */
    void serve() throws IOException {
        if (send()) {
            receive();
        }
        while (!unsent.isReadable() && missingBytes() <= 0) {
            ByteBuf request = received.readSlice(received.readInt() & ~LAST_FRAGMENT);
            boolean mayWait = postponed.size() < MAX_POSTPONED && request.readableBytes() <= MAX_POSTPONED_BYTES;
            if (!answer(request, mayWait)) {
                postponed.add(new Postponed(
                        Unpooled.wrappedBuffer(ByteBufUtil.getBytes(request)),
                        System.nanoTime() + MAX_POSTPONEMENT.toNanos()));
            }
        }
        for (var waiting = postponed.iterator(); waiting.hasNext() && !unsent.isReadable(); ) {
            Postponed next = waiting.next();
            if (answer(next.request, System.nanoTime() - next.until < 0)) {
                waiting.remove();
            }
        }
        key.interestOps(unsent.isReadable() ? SelectionKey.OP_WRITE : SelectionKey.OP_READ);
    }

    private void receive() throws IOException {
        int missing = missingBytes();
        if (missing > 0) {
            received.discardReadBytes();
            if (received.writeBytes(socket, Math.max(missing, READ_AHEAD_BYTES)) < 0) {
                throw new EOFException("closed by the guest");
            }
        }
    }

    /** How much of the next request has yet to arrive. Linux sends each as one fragment. */
    private int missingBytes() throws IOException {
        if (received.readableBytes() < Integer.BYTES) {
            return Integer.BYTES;
        }
        int header = received.getInt(received.readerIndex());
        int length = header & ~LAST_FRAGMENT;
        if (header == length || length > NfsProtocol.MAX_MESSAGE_BYTES) {
            throw new IOException("the guest sent a request that is too long, or in fragments");
        }
        return Integer.BYTES + length - received.readableBytes();
    }

    private boolean answer(ByteBuf request, boolean mayWait) throws IOException {
        var out = new XdrWriter(unsent.clear());
        int headerAt = out.reserve();
        if (!protocol.answer(new XdrReader(request.slice()), out, mayWait)) {
            unsent.clear();
            return false;
        }
        out.fill(headerAt, LAST_FRAGMENT | (out.position() - Integer.BYTES));
        var _ = send();
        return true;
    }

    /** Returns whether everything is sent. */
    private boolean send() throws IOException {
        if (unsent.isReadable()) {
            unsent.readBytes(socket, unsent.readableBytes());
        }
        return !unsent.isReadable();
    }

    boolean hasPostponed() {
        return !postponed.isEmpty() && !unsent.isReadable();
    }

    /** Returns whether only the guest can bring more work, and if so frees what the buffers don't need. */
    boolean sleepIfIdle() {
        if (hasPostponed()) {
            return false;
        }
        for (ByteBuf buffer : List.of(received, unsent)) {
            buffer.discardReadBytes().capacity(buffer.readableBytes());
        }
        return true;
    }

    @Override
    public void close() {
        received.release();
        unsent.release();
        try {
            socket.close();
        } catch (IOException ignored) {
            // The guest has no more use for it either way.
        }
    }
}
