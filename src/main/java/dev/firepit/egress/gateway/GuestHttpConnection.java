package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import org.jspecify.annotations.Nullable;

/** A guest's HTTP connection. It holds no permission of its own: each request on it is judged alone. */
final class GuestHttpConnection implements Gateway.Holding {
    static final int LONGEST_HEAD = 64 * 1024;

    private final Gateway gateway;
    private final Destination destination;
    private final Channel connection;
    private final boolean http2;
    private final UpstreamConnections upstreams;
    private @Nullable ConnectionAttempt lastAllowed;

    private GuestHttpConnection(Gateway gateway, Destination destination, Channel connection, boolean http2) {
        this.gateway = gateway;
        this.destination = destination;
        this.connection = connection;
        this.http2 = http2;
        upstreams = new UpstreamConnections(gateway, destination.tls(), http2);
    }

    static void serve(Gateway gateway, Destination destination, ChannelEnd guest, boolean http2) {
        var site = new GuestHttpConnection(gateway, destination, guest.channel(), http2);
        gateway.hold(site);
        guest.channel().closeFuture().addListener(_ -> site.drop());
        if (http2) {
            var settings = Http2Settings.defaultSettings().maxConcurrentStreams(Http2Multiplexer.MOST_STREAMS);
            Http2Multiplexer.start(
                    guest,
                    Http2FrameCodecBuilder.forServer(),
                    settings,
                    stream -> {
                        boolean admitted = gateway.admit(stream);
                        ChannelEnd end = ChannelEnd.of(stream, new Http2StreamFrameToHttpObjectCodec(true));
                        new HttpRequestLoop(site, end, null, admitted).start();
                    },
                    _ -> {});
        } else {
            var encoder = new HttpRequestLoop.Encoder();
            new HttpRequestLoop(site, guest.behind(new StrictDecoder(), encoder), encoder, true).start();
        }
    }

    static HttpDecoderConfig limits() {
        return new HttpDecoderConfig()
                .setMaxInitialLineLength(LONGEST_HEAD)
                .setMaxHeaderSize(LONGEST_HEAD)
                .setMaxChunkSize(LONGEST_HEAD);
    }

    Gateway gateway() {
        return gateway;
    }

    Destination place() {
        return destination;
    }

    UpstreamConnections upstreams() {
        return upstreams;
    }

    boolean isHttp2() {
        return http2;
    }

    void noteAllowed(ConnectionAttempt attempt) {
        lastAllowed = attempt;
    }

    @Override
    public void reconsider() {
        upstreams.retire();
        if (lastAllowed != null
                && gateway.judge().decide(lastAllowed.as(ConnectionAttempt.Kind.CONTACT)) instanceof Refused) {
            ChannelEnd.abort(connection);
        }
    }

    @Override
    public void drop() {
        gateway.release(this);
        upstreams.close();
    }

    /** Netty would let the one header win, and a server behind might pick the other. */
    private static final class StrictDecoder extends HttpRequestDecoder {
        StrictDecoder() {
            super(limits());
        }

        @Override
        protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
            throw new IllegalArgumentException("it has both Content-Length and Transfer-Encoding");
        }
    }
}
