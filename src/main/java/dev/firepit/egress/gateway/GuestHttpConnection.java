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

/**
 * A guest's HTTP/1 or HTTP/2 connection to the gateway. The connection itself grants nothing: {@link HttpRequestLoop}
 * evaluates each request on it separately.
 */
final class GuestHttpConnection implements Gateway.OpenResource {
    static final int MAX_HEAD_BYTES = 64 * 1024;

    private final Gateway gateway;
    private final Destination destination;
    private final Channel channel;
    private final boolean http2;
    private final UpstreamConnections upstreams;
    private @Nullable ConnectionAttempt lastAllowed;

    private GuestHttpConnection(Gateway gateway, Destination destination, Channel channel, boolean http2) {
        this.gateway = gateway;
        this.destination = destination;
        this.channel = channel;
        this.http2 = http2;
        upstreams = new UpstreamConnections(gateway, destination.tls(), http2);
    }

    static void serve(Gateway gateway, Destination destination, ChannelEnd guest, boolean http2) {
        var connection = new GuestHttpConnection(gateway, destination, guest.channel(), http2);
        gateway.track(connection);
        guest.channel().closeFuture().addListener(_ -> connection.onGatewayClose());
        if (http2) {
            var settings = Http2Settings.defaultSettings().maxConcurrentStreams(Http2Multiplexer.MAX_STREAMS);
            Http2Multiplexer.start(
                    guest,
                    Http2FrameCodecBuilder.forServer(),
                    settings,
                    stream -> {
                        boolean admitted = gateway.tryAdmitFlow(stream);
                        ChannelEnd end = ChannelEnd.of(stream, new Http2StreamFrameToHttpObjectCodec(true));
                        new HttpRequestLoop(connection, end, null, admitted).start();
                    },
                    _ -> {});
        } else {
            var encoder = new HttpRequestLoop.Encoder();
            new HttpRequestLoop(connection, guest.withHandlers(new StrictDecoder(), encoder), encoder, true).start();
        }
    }

    static HttpDecoderConfig decoderConfig() {
        return new HttpDecoderConfig()
                .setMaxInitialLineLength(MAX_HEAD_BYTES)
                .setMaxHeaderSize(MAX_HEAD_BYTES)
                .setMaxChunkSize(MAX_HEAD_BYTES);
    }

    Gateway gateway() {
        return gateway;
    }

    Destination destination() {
        return destination;
    }

    UpstreamConnections upstreams() {
        return upstreams;
    }

    boolean isHttp2() {
        return http2;
    }

    void setLastAllowed(ConnectionAttempt attempt) {
        lastAllowed = attempt;
    }

    /** Stops reusing upstream connections, and closes the guest's connection if its last host is entirely forbidden. */
    @Override
    public void onPolicyChange() {
        upstreams.retire();
        if (lastAllowed != null
                && gateway.evaluator().decide(lastAllowed.as(ConnectionAttempt.Kind.CONTACT)) instanceof Refused) {
            ChannelEnd.abort(channel);
        }
    }

    @Override
    public void onGatewayClose() {
        gateway.untrack(this);
        upstreams.close();
    }

    /**
     * Rejects a request with both Content-Length and Transfer-Encoding. Netty would pick one of them and the server
     * might pick the other, which allows request smuggling.
     */
    private static final class StrictDecoder extends HttpRequestDecoder {
        StrictDecoder() {
            super(decoderConfig());
        }

        @Override
        protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
            throw new IllegalArgumentException("it has both Content-Length and Transfer-Encoding");
        }
    }
}
