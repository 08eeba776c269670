package dev.firepit.egress.gateway;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.SocketChannel;

/**
 * Makes a socket end with a reset unless it is closed on purpose. When the server is killed, the kernel would otherwise
 * end each stream in good order, and both peers would take half of it for the whole.
 */
final class ResetByDefault extends ChannelOutboundHandlerAdapter {
    private static final int LINGER_OFF = -1;

    private final SocketChannel socket;

    private ResetByDefault(SocketChannel socket) {
        this.socket = socket;
    }

    static void install(SocketChannel socket) {
        socket.config().setSoLinger(0);
        socket.pipeline().addFirst(new ResetByDefault(socket));
    }

    /** Lets the socket close in good order, whoever closes it. */
    static void cancel(SocketChannel socket) {
        if (socket.isOpen()) {
            socket.config().setSoLinger(LINGER_OFF);
        }
    }

    /** {@link ChannelEnd#abort} closes from this handler on, and so doesn't come through here. */
    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        cancel(socket);
        var _ = context.close(promise);
    }
}
