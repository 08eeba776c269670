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
    static final int MAX_STREAMS = 100;

    /** Only data frames have flow control, so a peer that provokes other frames and never reads could fill memory. */
    private static final int MAX_UNSENT_BYTES = 1 << 20;

    private static final int STREAM_WINDOW = 256 * 1024;

    /** Much larger than a stream's window, so that a few stalled streams don't block the others. */
    private static final int CONNECTION_WINDOW = 32 << 20;

    private Http2Multiplexer() {}

    /**
     * Starts HTTP/2 on a connection to a guest or a server.
     *
     * @param onStream receives each stream that the peer opens
     * @param onGoAway receives the id of the last of our streams that the peer will process
     */
    static void start(
            ChannelEnd connection,
            Http2FrameCodecBuilder codec,
            Http2Settings settings,
            Consumer<Channel> onStream,
            IntConsumer onGoAway) {
        var streamInitializer = new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel stream) {
                onStream.accept(stream);
            }
        };
        Http2FrameCodec framing = codec.initialSettings(
                        settings.initialWindowSize(STREAM_WINDOW).maxHeaderListSize(GuestHttpConnection.MAX_HEAD_BYTES))
                .gracefulShutdownTimeoutMillis(0)
                .build();
        // By itself, Netty enforces the limit only after the peer has acknowledged the settings.
        framing.connection().remote().maxActiveStreams(MAX_STREAMS);
        ChannelEnd frames = connection.withHandlers(framing, new Http2MultiplexHandler(streamInitializer));
        frames.write(new DefaultHttp2WindowUpdateFrame(CONNECTION_WINDOW));
        frames.flush();
        var frameReader = new Trampoline(() -> {
            for (Object frame = frames.poll(); frame != null; frame = frames.poll()) {
                if (frame instanceof Http2GoAwayFrame goAway) {
                    onGoAway.accept(goAway.lastStreamId());
                }
                ReferenceCountUtil.release(frame);
            }
            if (frames.hasInputEnded() || frames.channel().bytesBeforeWritable() > MAX_UNSENT_BYTES) {
                frames.abort();
            }
        });
        frames.setListener(frameReader);
        frameReader.run();
    }
}
