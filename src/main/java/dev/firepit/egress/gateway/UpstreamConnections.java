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
 * The connections to servers that one guest connection has made. No other shares them, so no reply can reach the
 * wrong sandbox. A guest's HTTP/1 goes on as HTTP/1, and its HTTP/2 as whichever the server speaks.
 */
final class UpstreamConnections {
    private static final int MOST_IDLE = 2;

    /** The way to a server for one request. {@code session} is null for HTTP/1. */
    record Lease(
            HostName host,
            UpstreamDialer.Link link,
            @Nullable Session session,
            boolean reused) {
        ChannelEnd end() {
            return link.end();
        }

        /** Whether the server has said that it never began on this request. */
        boolean wasTurnedAway() {
            int stream = end().channel() instanceof Http2StreamChannel channel
                    ? channel.stream().id()
                    : 0;
            return session != null && (stream < 0 || stream > session.lastTaken);
        }
    }

    /** An HTTP/2 connection. */
    static final class Session {
        private final HostName host;
        private final UpstreamDialer.Link link;
        private int streams;
        private int lastTaken = Integer.MAX_VALUE;
        private boolean retired;

        private Session(HostName host, UpstreamDialer.Link link) {
            this.host = host;
            this.link = link;
        }

        private void retire() {
            retired = true;
            if (streams == 0) {
                var _ = link.end().channel().close();
            }
        }
    }

    private final Gateway gateway;
    private final boolean tls;
    private final boolean http2;
    private final Deque<Lease> idle = new ArrayDeque<>();
    private @Nullable Session current;
    private boolean closed;

    UpstreamConnections(Gateway gateway, boolean tls, boolean http2) {
        this.gateway = gateway;
        this.tls = tls;
        this.http2 = http2;
    }

    Future<Lease> take(Flow flow) {
        Promise<Lease> result = gateway.loop().newPromise();
        HostName host = flow.allowed().host();
        if (current != null
                && !current.retired
                && current.link.end().channel().isActive()
                && fits(flow, current.host, current.link)) {
            openStream(current, result);
            return result;
        }
        for (Lease lease : idle) {
            if (fits(flow, lease.host, lease.link)) {
                idle.remove(lease);
                return result.setSuccess(lease);
            }
        }
        List<String> offered = http2 ? List.of(GuestTls.HTTP_2, GuestTls.HTTP_1) : List.of(GuestTls.HTTP_1);
        Future<UpstreamDialer.Link> dial = UpstreamDialer.start(gateway, flow, tls ? offered : null);
        dial.addListener(_ -> {
            if (!dial.isSuccess()) {
                result.setFailure(dial.cause());
            } else if (speaksHttp2(dial.getNow())) {
                startSession(new Session(host, dial.getNow()), result);
            } else {
                UpstreamDialer.Link link = dial.getNow();
                ChannelEnd end = link.end().behind(new HttpClientCodec(GuestHttpConnection.limits(), false, false));
                result.setSuccess(
                        new Lease(host, new UpstreamDialer.Link(end, link.address(), link.atProxy()), null, false));
            }
        });
        return result;
    }

    /** Keeps a connection whose request and reply are both complete. */
    void giveBack(Lease used) {
        ChannelEnd end = used.end();
        if (used.session != null || closed || end.hasEnded() || end.hasMessages()) {
            end.close();
            return;
        }
        var lease = new Lease(used.host, used.link, null, true);
        idle.push(lease);
        if (idle.size() > MOST_IDLE) {
            idle.removeLast().end().close();
        }
        end.listen(() -> {
            if (end.hasEnded() || end.hasMessages()) {
                idle.remove(lease);
                end.close();
            } else {
                end.watch();
            }
        });
        end.watch();
    }

    /** Closes what is idle, and the rest as it becomes so. */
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

    private static boolean fits(Flow flow, HostName host, UpstreamDialer.Link link) {
        return host.equals(flow.allowed().host())
                && (link.address() == null || flow.reach(link.address()).isEmpty());
    }

    /** Without TLS there is no asking, so the guest's word for it is taken. */
    private boolean speaksHttp2(UpstreamDialer.Link link) {
        SslHandler handler = link.end().channel().pipeline().get(SslHandler.class);
        return handler == null
                ? http2 && !link.atProxy()
                : GuestTls.HTTP_2.equals(handler.engine().getApplicationProtocol());
    }

    private void startSession(Session session, Promise<Lease> result) {
        Http2Multiplexer.start(
                session.link.end(),
                Http2FrameCodecBuilder.forClient().encoderEnforceMaxConcurrentStreams(true),
                Http2Settings.defaultSettings().pushEnabled(false),
                ChannelEnd::abort,
                last -> {
                    session.lastTaken = last;
                    session.retire();
                });
        Session earlier = current;
        current = session;
        openStream(session, result);
        if (earlier != null) {
            earlier.retire();
        }
        if (closed) {
            session.retire();
        }
    }

    private void openStream(Session session, Promise<Lease> result) {
        session.streams++;
        Runnable leave = () -> {
            if (--session.streams == 0 && session.retired) {
                // Later, so that the stream's last frames are written first.
                gateway.loop().execute(session::retire);
            }
        };
        Future<Http2StreamChannel> opened = new Http2StreamChannelBootstrap(
                        session.link.end().channel())
                .option(ChannelOption.AUTO_READ, false)
                .open();
        opened.addListener(_ -> {
            if (!opened.isSuccess()) {
                leave.run();
                result.setFailure(new IOException("the server closed the connection"));
                return;
            }
            opened.getNow().closeFuture().addListener(_ -> leave.run());
            ChannelEnd end = ChannelEnd.of(opened.getNow(), new Http2StreamFrameToHttpObjectCodec(false));
            result.setSuccess(new Lease(
                    session.host, new UpstreamDialer.Link(end, session.link.address(), false), session, false));
        });
    }
}
