package dev.firepit.http.core;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SingleThreadEventLoop;
import io.netty.util.concurrent.EventExecutor;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.impl.VertxInternal;
import io.vertx.core.net.impl.ConnectionBase;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the Netty channel under a Vert.x connection. Vert.x has no public way to tell TLS peers apart by their
 * handshake, to close a connection abruptly or to reach a listening socket, so this class alone uses its internals.
 */
public final class NettyChannels {
    private NettyChannels() {}

    /** The channels on which Vert.x accepts connections. It blocks. */
    public static List<Channel> listeners(Vertx vertx) {
        var listeners = new ArrayList<Channel>();
        for (EventExecutor acceptor : ((VertxInternal) vertx).getAcceptorEventLoopGroup()) {
            var loop = (SingleThreadEventLoop) acceptor;
            var _ = loop.submit(() -> loop.registeredChannelsIterator().forEachRemaining(listeners::add))
                    .syncUninterruptibly();
        }
        return listeners;
    }

    public static Channel of(HttpConnection connection) {
        return ((ConnectionBase) connection).channel();
    }

    static Channel of(HttpServerRequest request) {
        return of(request.connection());
    }

    /** The place of Vert.x's own handler in the connection's pipeline. */
    static ChannelHandlerContext vertxHandlerOf(HttpConnection connection) {
        return ((ConnectionBase) connection).channelHandlerContext();
    }
}
