package dev.firepit.http.core;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.impl.ConnectionBase;

/**
 * Finds the Netty channel under a Vert.x connection. Vert.x has no public way to tell TLS peers apart by their
 * handshake or to close a connection abruptly, so this class alone uses its internals.
 */
public final class NettyChannels {
    private NettyChannels() {}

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
