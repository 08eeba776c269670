package dev.firepit.gateway;

import dev.firepit.egress.Verdict.Refused;
import dev.firepit.rule.Attempt;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import org.jspecify.annotations.Nullable;

/** A guest's HTTP connection. It holds no permission of its own: each request on it is judged alone. */
final class Site implements Gateway.Holding {
    static final int LONGEST_HEAD = 64 * 1024;

    private final Gateway gateway;
    private final Place place;
    private final Channel connection;
    private final boolean http2;
    private final Upstreams upstreams;
    private @Nullable Attempt lastAllowed;

    private Site(Gateway gateway, Place place, Channel connection, boolean http2) {
        this.gateway = gateway;
        this.place = place;
        this.connection = connection;
        this.http2 = http2;
        upstreams = new Upstreams(gateway, place.tls(), http2);
    }

    static void serve(Gateway gateway, Place place, End guest, boolean http2) {
        var site = new Site(gateway, place, guest.channel(), http2);
        gateway.hold(site);
        guest.channel().closeFuture().addListener(_ -> site.drop());
        if (http2) {
            var settings = Http2Settings.defaultSettings().maxConcurrentStreams(Multiplexing.MOST_STREAMS);
            Multiplexing.start(
                    guest,
                    Http2FrameCodecBuilder.forServer(),
                    settings,
                    stream -> {
                        boolean admitted = gateway.admit(stream);
                        End end = End.of(stream, new Http2StreamFrameToHttpObjectCodec(true));
                        new Conversation(site, end, null, admitted).start();
                    },
                    _ -> {});
        } else {
            var encoder = new Conversation.Encoder();
            new Conversation(site, guest.behind(new StrictDecoder(), encoder), encoder, true).start();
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

    Place place() {
        return place;
    }

    Upstreams upstreams() {
        return upstreams;
    }

    boolean isHttp2() {
        return http2;
    }

    void noteAllowed(Attempt attempt) {
        lastAllowed = attempt;
    }

    @Override
    public void reconsider() {
        upstreams.retire();
        if (lastAllowed != null && gateway.judge().decide(lastAllowed.as(Attempt.Kind.CONTACT)) instanceof Refused) {
            End.abort(connection);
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
