package dev.firepit.egress.gateway;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.SocketChannel;

/**
 * Makes a socket end with a TCP reset unless it is closed on purpose. If Firepit is killed, the kernel would otherwise
 * close each stream normally, and both peers would mistake a truncated stream for a complete one.
 */
final class ResetOnClose extends ChannelOutboundHandlerAdapter {
    private static final int LINGER_OFF = -1;

    private final SocketChannel socket;

    private ResetOnClose(SocketChannel socket) {
        this.socket = socket;
    }

    static void install(SocketChannel socket) {
        socket.config().setSoLinger(0);
        socket.pipeline().addFirst(new ResetOnClose(socket));
    }

    /** Lets the socket close normally, whoever closes it. */
    static void allowOrderlyClose(SocketChannel socket) {
        if (socket.isOpen()) {
            socket.config().setSoLinger(LINGER_OFF);
        }
    }

    /** {@link ChannelEnd#abort} bypasses this method, so an abort still sends a reset. */
    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        allowOrderlyClose(socket);
        var _ = context.close(promise);
    }
}
