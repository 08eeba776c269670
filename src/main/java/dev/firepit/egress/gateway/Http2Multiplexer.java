package dev.firepit.egress.gateway;

import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2GoAwayFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.util.ReferenceCountUtil;
import java.util.function.Consumer;
import java.util.function.IntConsumer;

/** Turns a connection into HTTP/2, with a channel for each stream. */
final class Http2Multiplexer {
    static final int MOST_STREAMS = 100;

    /** Frames without data have no flow control, so a peer that asks and never reads could pile them up. */
    private static final int MOST_UNSENT_BYTES = 1 << 20;

    private static final int STREAM_WINDOW = 256 * 1024;

    /** Far above a stream's, so that a few that nobody reads don't stall the rest. */
    private static final int CONNECTION_WINDOW = 32 << 20;

    private Http2Multiplexer() {}

    /** {@code onStream} gets each stream that the peer opens, and {@code onGoAway} the last of ours that it will take. */
    static void start(
            ChannelEnd connection,
            Http2FrameCodecBuilder codec,
            Http2Settings settings,
            Consumer<Channel> onStream,
            IntConsumer onGoAway) {
        var streams = new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel stream) {
                onStream.accept(stream);
            }
        };
        Http2FrameCodec framing = codec.initialSettings(
                        settings.initialWindowSize(STREAM_WINDOW).maxHeaderListSize(GuestHttpConnection.LONGEST_HEAD))
                .gracefulShutdownTimeoutMillis(0)
                .build();
        // Netty would hold the peer to this only once it had acknowledged the settings.
        framing.connection().remote().maxActiveStreams(MOST_STREAMS);
        ChannelEnd frames = connection.behind(framing, new Http2MultiplexHandler(streams));
        frames.write(new DefaultHttp2WindowUpdateFrame(CONNECTION_WINDOW));
        frames.flush();
        var pump = new Trampoline(() -> {
            for (Object frame = frames.poll(); frame != null; frame = frames.poll()) {
                if (frame instanceof Http2GoAwayFrame goAway) {
                    onGoAway.accept(goAway.lastStreamId());
                }
                ReferenceCountUtil.release(frame);
            }
            if (frames.hasEnded() || frames.channel().bytesBeforeWritable() > MOST_UNSENT_BYTES) {
                frames.abort();
            }
        });
        frames.listen(pump);
        pump.run();
    }
}
