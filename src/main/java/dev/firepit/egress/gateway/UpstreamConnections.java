package dev.firepit.egress.gateway;

import dev.firepit.base.rule.HostName;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The pool of connections to servers that belongs to one guest connection. Pools are never shared, so no response can
 * reach the wrong sandbox. A guest's HTTP/1 is forwarded as HTTP/1, and its HTTP/2 as whichever the server speaks.
 */
final class UpstreamConnections {
    private static final int MAX_IDLE = 2;

    /** A connection or an HTTP/2 stream that one request uses. {@code session} is null for HTTP/1. */
    record LeasedConnection(
            HostName host,
            UpstreamDialer.Connection connection,
            @Nullable Http2Session session,
            boolean reused) {
        ChannelEnd end() {
            return connection.end();
        }

        /** Whether the HTTP/2 server never began to process this request, so that it is safe to retry. */
        boolean wasNotProcessed() {
            int stream = end().channel() instanceof Http2StreamChannel channel
                    ? channel.stream().id()
                    : 0;
            return session != null && (stream < 0 || stream > session.lastProcessedStreamId);
        }
    }

    /** An HTTP/2 connection to a server. Once retired, it takes no new streams and closes after its last one. */
    static final class Http2Session {
        private final HostName host;
        private final UpstreamDialer.Connection connection;
        private int streams;
        private int lastProcessedStreamId = Integer.MAX_VALUE;
        private boolean retired;

        private Http2Session(HostName host, UpstreamDialer.Connection connection) {
            this.host = host;
            this.connection = connection;
        }

        private void retire() {
            retired = true;
            if (streams == 0) {
                var _ = connection.end().channel().close();
            }
        }
    }

    private final Gateway gateway;
    private final boolean tls;
    private final boolean http2;
    private final Deque<LeasedConnection> idle = new ArrayDeque<>();
    private @Nullable Http2Session current;
    private boolean closed;

    UpstreamConnections(Gateway gateway, boolean tls, boolean http2) {
        this.gateway = gateway;
        this.tls = tls;
        this.http2 = http2;
    }

    /** Reuses a connection that the policy allows for this flow, or else opens one. */
    Future<LeasedConnection> acquire(Flow flow) {
        Promise<LeasedConnection> result = gateway.loop().newPromise();
        HostName host = flow.allowed().host();
        if (current != null
                && !current.retired
                && current.connection.end().channel().isActive()
                && canReuse(flow, current.host, current.connection)) {
            openStream(current, result);
            return result;
        }
        for (LeasedConnection lease : idle) {
            if (canReuse(flow, lease.host, lease.connection)) {
                idle.remove(lease);
                return result.setSuccess(lease);
            }
        }
        List<String> offered = http2 ? List.of(GuestTls.HTTP_2, GuestTls.HTTP_1) : List.of(GuestTls.HTTP_1);
        Future<UpstreamDialer.Connection> connecting = UpstreamDialer.dial(gateway, flow, tls ? offered : null);
        connecting.addListener(_ -> {
            if (!connecting.isSuccess()) {
                result.setFailure(connecting.cause());
            } else if (speaksHttp2(connecting.getNow())) {
                startSession(new Http2Session(host, connecting.getNow()), result);
            } else {
                UpstreamDialer.Connection connection = connecting.getNow();
                ChannelEnd end = connection
                        .end()
                        .withHandlers(new HttpClientCodec(GuestHttpConnection.decoderConfig(), false, false));
                result.setSuccess(new LeasedConnection(
                        host,
                        new UpstreamDialer.Connection(end, connection.address(), connection.endsAtProxy()),
                        null,
                        false));
            }
        });
        return result;
    }

    /** Returns a connection to the pool. Its request and its response must both be complete. */
    void release(LeasedConnection used) {
        ChannelEnd end = used.end();
        if (used.session != null || closed || end.hasInputEnded() || end.hasMessages()) {
            end.close();
            return;
        }
        var lease = new LeasedConnection(used.host, used.connection, null, true);
        idle.push(lease);
        if (idle.size() > MAX_IDLE) {
            idle.removeLast().end().close();
        }
        end.setListener(() -> {
            if (end.hasInputEnded() || end.hasMessages()) {
                idle.remove(lease);
                end.close();
            } else {
                end.requestRead();
            }
        });
        end.requestRead();
    }

    /** Closes the idle connections, and lets the HTTP/2 connection close after its last stream. */
    void retire() {
        while (!idle.isEmpty()) {
            idle.pop().end().close();
        }
        if (current != null) {
            current.retire();
        }
    }

    void close() {
        closed = true;
        retire();
    }

    private static boolean canReuse(Flow flow, HostName host, UpstreamDialer.Connection connection) {
        return host.equals(flow.allowed().host())
                && (connection.address() == null
                        || flow.tryUseAddress(connection.address()).isEmpty());
    }

    /** Without TLS there is no ALPN, so the server is assumed to speak the same version as the guest. */
    private boolean speaksHttp2(UpstreamDialer.Connection connection) {
        SslHandler handler = connection.end().channel().pipeline().get(SslHandler.class);
        return handler == null
                ? http2 && !connection.endsAtProxy()
                : GuestTls.HTTP_2.equals(handler.engine().getApplicationProtocol());
    }

    private void startSession(Http2Session session, Promise<LeasedConnection> result) {
        Http2Multiplexer.start(
                session.connection.end(),
                Http2FrameCodecBuilder.forClient().encoderEnforceMaxConcurrentStreams(true),
                Http2Settings.defaultSettings().pushEnabled(false),
                ChannelEnd::abort,
                lastStreamId -> {
                    session.lastProcessedStreamId = lastStreamId;
                    session.retire();
                });
        Http2Session previous = current;
        current = session;
        openStream(session, result);
        if (previous != null) {
            previous.retire();
        }
        if (closed) {
            session.retire();
        }
    }

    private void openStream(Http2Session session, Promise<LeasedConnection> result) {
        session.streams++;
        Runnable onStreamClosed = () -> {
            if (--session.streams == 0 && session.retired) {
                // Later, so that the stream's last frames are written first.
                gateway.loop().execute(session::retire);
            }
        };
        Future<Http2StreamChannel> opened = new Http2StreamChannelBootstrap(
                        session.connection.end().channel())
                .option(ChannelOption.AUTO_READ, false)
                .open();
        opened.addListener(_ -> {
            if (!opened.isSuccess()) {
                onStreamClosed.run();
                result.setFailure(new IOException("the server closed the connection"));
                return;
            }
            opened.getNow().closeFuture().addListener(_ -> onStreamClosed.run());
            ChannelEnd end = ChannelEnd.of(opened.getNow(), new Http2StreamFrameToHttpObjectCodec(false));
            result.setSuccess(new LeasedConnection(
                    session.host,
                    new UpstreamDialer.Connection(end, session.connection.address(), false),
                    session,
                    false));
        });
    }
}
