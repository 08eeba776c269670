package dev.firepit.http.core;

import static io.vertx.core.http.HttpHeaders.CONTENT_LENGTH;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2Error;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;

/**
 * Ends a response early in a way that its client must take for an error. Each of Vert.x's own ways looks like success
 * in some protocol: it resets an HTTP/2 stream with NO_ERROR, closes TCP and TLS in good order, and closes a WebSocket
 * as normal.
 */
public final class ResponseAborter {
    private ResponseAborter() {}

    /** Does nothing to a response that has ended. Any thread may call it. */
    public static void abort(HttpServerRequest request) {
        if (request.response().ended()) {
            return;
        }
        if (request.version() == HttpVersion.HTTP_2) {
            request.response().reset(Http2Error.INTERNAL_ERROR.code());
        } else {
            // The client misses the last chunk or the stated length. A reset of the response would close the connection
            // too, but would never run the response's end handlers.
            request.connection().close();
        }
    }

    /**
     * Call as the head is written. In HTTP/1.0, which some proxies speak, only the connection's end marks the end of a
     * body without a length. So until {@link #allowOrderlyClose}, any close is a TCP reset, the process's death
     * included.
     */
    static void resetOnCloseIfUnframed(HttpServerRequest request) {
        if (request.version() == HttpVersion.HTTP_1_0
                && !request.response().headers().contains(CONTENT_LENGTH)) {
            ChannelHandlerContext vertx = NettyChannels.vertxHandlerOf(request.connection());
            if (vertx.channel().isOpen()) {
                vertx.channel().config().setOption(ChannelOption.SO_LINGER, 0);
                vertx.pipeline().addBefore(vertx.name(), null, new AbruptClose());
            }
        }
    }

    /** Call once the whole response has been written. */
    static void allowOrderlyClose(HttpServerRequest request) {
        Channel channel = NettyChannels.of(request);
        if (request.version() == HttpVersion.HTTP_1_0 && channel.pipeline().get(AbruptClose.class) != null) {
            channel.pipeline().remove(AbruptClose.class);
            channel.config().setOption(ChannelOption.SO_LINGER, -1);
        }
    }

    /**
     * For a request that has become a WebSocket. When its channel is closed from outside, as at a shutdown, no close
     * frame is sent, which clients report as status 1006.
     */
    public static void sendNoCloseFrame(HttpServerRequest request) {
        NettyChannels.of(request).pipeline().addLast(new AbruptClose());
    }

    /** Closes the socket itself, past the handlers that would first send TLS's or WebSocket's closing message. */
    private static final class AbruptClose extends ChannelOutboundHandlerAdapter {
        @Override
        public void close(ChannelHandlerContext context, ChannelPromise promise) {
            var _ = context.pipeline().firstContext().close(promise);
        }
    }
}
