package dev.firepit.http.core;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.Future;
import io.vertx.core.http.HttpConnection;

/**
 * How a host that relays a call tells the host that serves it why the call ends early. It sends TLS's close_notify only
 * if the client has left. A relay that stops, dies or gives up sends none, so its client may yet come back.
 */
public final class PeerCloseSignal {
    private static final long CLOSE_REPLY_MILLIS = 2000;
    private static final AttributeKey<Future<Channel>> CLOSE_NOTIFY =
            AttributeKey.valueOf(PeerCloseSignal.class.getName());

    private PeerCloseSignal() {}

    /** Call before relaying on a connection, since Vert.x closes all of them in good order as the server stops. */
    public static void closeAbruptlyAtShutdown(HttpConnection connection) {
        Channel channel = NettyChannels.of(connection);
        ChannelHandlerContext tls = channel.pipeline().context(SslHandler.class);
        if (tls != null && channel.pipeline().get(AbruptAtShutdown.class) == null) {
            channel.pipeline().addAfter(tls.name(), null, new AbruptAtShutdown());
        }
    }

    /** Closes with close_notify, which tells the serving host that the client has left. */
    public static void closeForClient(HttpConnection connection) {
        SslHandler tls = NettyChannels.of(connection).pipeline().get(SslHandler.class);
        if (tls != null) {
            // Closing a socket with a reply still arriving resets it, and the other host might then miss the message.
            tls.setCloseNotifyReadTimeoutMillis(CLOSE_REPLY_MILLIS);
        }
        connection.close();
    }

    public static void closeAbruptly(HttpConnection connection) {
        ChannelHandlerContext tls = NettyChannels.of(connection).pipeline().context(SslHandler.class);
        if (tls != null) {
            var _ = tls.close();
        }
    }

    /** For the serving host's end of a connection, once it has its TLS handler. */
    static void watch(Channel channel) {
        Future<Channel> closeNotify = channel.pipeline().get(SslHandler.class).sslCloseFuture();
        channel.attr(CLOSE_NOTIFY).set(closeNotify);
        // Wait for the event loop's next iteration, because data that arrived with close_notify is delivered after it.
        closeNotify.addListener(_ -> channel.eventLoop().execute(() -> {
            if (closeNotify.isSuccess() && channel.config().isAutoRead()) {
                var _ = channel.close();
            }
        }));
    }

    /**
     * Whether this connection came from a relay, and has ended without the close_notify that means that the client
     * left.
     */
    static boolean lostRelay(Channel channel) {
        Future<Channel> closeNotify = channel.attr(CLOSE_NOTIFY).get();
        return closeNotify != null && !channel.isActive() && !closeNotify.isSuccess();
    }

    private static final class AbruptAtShutdown extends ChannelOutboundHandlerAdapter {
        @Override
        public void close(ChannelHandlerContext context, ChannelPromise promise) {
            var _ = (ShutdownFlag.hasBegun() ? context.pipeline().firstContext() : context).close(promise);
        }
    }
}
