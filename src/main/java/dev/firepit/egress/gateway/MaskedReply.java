package dev.firepit.egress.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.MessageToMessageDecoder;
import io.netty.handler.codec.compression.JdkZlibDecoder;
import io.netty.handler.codec.compression.ZlibWrapper;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.websocketx.CloseWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PingWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PongWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameDecoder;
import io.netty.handler.codec.http.websocketx.WebSocketDecoderConfig;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/** Keeps secrets out of one reply: its status line, headers, body and trailers, or its WebSocket messages. */
final class MaskedReply {
    /** Deflate shrinks by a thousand times at most, so one step gives about a megabyte. */
    private static final int COMPRESSED_STEP = 1024;

    private static final int LONGEST_FRAME = 8 << 20;

    private static final byte[] MARKER = {'e', 'n', 'd'};

    private final List<String> spellings;
    private final SecretMask mask;
    private final GrpcMessages messages = new GrpcMessages();
    private @Nullable EmbeddedChannel inflater;
    private boolean isGzip;
    private boolean isGrpc;
    private boolean bodyBegun;

    /** Also asks the server for a reply that can be read. */
    MaskedReply(List<String> spellings, HttpRequest request) {
        this.spellings = spellings;
        request.headers().remove("grpc-accept-encoding");
        mask = new SecretMask(spellings);
        request.headers().set("Accept-Encoding", "identity").remove(HttpHeaderNames.SEC_WEBSOCKET_EXTENSIONS);
    }

    void head(HttpResponse head, boolean hasBody) throws IOException {
        String coding = String.join(",", head.headers().getAll(HttpHeaderNames.CONTENT_ENCODING))
                .toLowerCase(Locale.ROOT);
        if (hasBody && !coding.isEmpty() && !coding.equals("identity")) {
            inflater = new EmbeddedChannel(
                    switch (coding) {
                        case "gzip", "x-gzip" -> new JdkZlibDecoder(true, 0);
                        case "deflate" -> new JdkZlibDecoder(ZlibWrapper.ZLIB_OR_NONE, 0);
                        default ->
                            throw new IOException("the reply is compressed in a way that can't be checked for secrets");
                    });
            isGzip = coding.endsWith("gzip");
            head.headers().remove(HttpHeaderNames.CONTENT_ENCODING).remove(HttpHeaderNames.CONTENT_LENGTH);
        }
        isGrpc = head.headers().get(HttpHeaderNames.CONTENT_TYPE, "").matches("application/grpc([+;].*)?");
        HttpResponseStatus status = head.status();
        head.setStatus(new HttpResponseStatus(status.code(), mask.apply(status.reasonPhrase())));
        head.headers().set(masked(head.headers()));
    }

    /** Takes over the part. What it leaves for the next step goes to {@code later}. */
    HttpContent body(HttpContent part, Consumer<HttpContent> later) throws IOException {
        if (inflater != null && part.content().readableBytes() > COMPRESSED_STEP) {
            ByteBuf step = part.content().readRetainedSlice(COMPRESSED_STEP);
            later.accept(part);
            return body(new DefaultHttpContent(step), later);
        }
        bodyBegun |= part.content().isReadable();
        byte[] plain = plain(part.content());
        // The other side may wait for the whole of a gRPC message before it says any more.
        boolean whole = (isGrpc && messages.endWith(plain)) || part instanceof LastHttpContent;
        ByteBuf bytes = Unpooled.wrappedBuffer(mask.apply(plain, whole));
        if (part instanceof LastHttpContent last) {
            requireWholeCompression();
            close();
            return new DefaultLastHttpContent(bytes, masked(last.trailingHeaders()));
        }
        return new DefaultHttpContent(bytes);
    }

    /** The server's end of a WebSocket, giving masked frames. */
    ChannelEnd frames(ChannelEnd server) {
        var limits = WebSocketDecoderConfig.newBuilder()
                .expectMaskedFrames(false)
                .maxFramePayloadLength(LONGEST_FRAME)
                .closeOnProtocolViolation(false)
                .build();
        return server.behind(new WebSocket13FrameDecoder(limits), new MessageToMessageDecoder<WebSocketFrame>() {
            @Override
            protected void decode(ChannelHandlerContext context, WebSocketFrame frame, List<Object> out) {
                // A control frame may come between the fragments of a message.
                boolean control = frame instanceof PingWebSocketFrame
                        || frame instanceof PongWebSocketFrame
                        || frame instanceof CloseWebSocketFrame;
                byte[] payload = (control ? new SecretMask(spellings) : mask)
                        .apply(ByteBufUtil.getBytes(frame.content()), frame.isFinalFragment());
                out.add(frame.replace(Unpooled.wrappedBuffer(payload)));
            }
        });
    }

    void close() {
        if (inflater != null) {
            inflater.finishAndReleaseAll();
            inflater = null;
        }
    }

    /** The guest gets the reply inflated, and so can't notice for itself that the compressed stream was cut. */
    private void requireWholeCompression() throws IOException {
        if (inflater == null || !bodyBegun) {
            return;
        }
        // Gzip's decoder never finishes, since another member may follow. It can read one only after a whole one.
        boolean whole = isGzip
                ? Arrays.equals(plain(Unpooled.wrappedBuffer(gzip(MARKER))), MARKER)
                : inflater.pipeline().get(JdkZlibDecoder.class).isClosed();
        if (!whole) {
            throw new IOException("the reply's compressed body is cut short");
        }
    }

    private static byte[] gzip(byte[] plain) throws IOException {
        var compressed = new ByteArrayOutputStream();
        try (var member = new GZIPOutputStream(compressed)) {
            member.write(plain);
        }
        return compressed.toByteArray();
    }

    private byte[] plain(ByteBuf content) throws IOException {
        if (inflater == null) {
            return consume(content);
        }
        try {
            inflater.writeInbound(content);
        } catch (DecoderException e) {
            throw new IOException("the reply's compression is damaged", e);
        }
        var plain = new ByteArrayOutputStream();
        for (ByteBuf piece = inflater.readInbound(); piece != null; piece = inflater.readInbound()) {
            plain.writeBytes(consume(piece));
        }
        return plain.toByteArray();
    }

    private static byte[] consume(ByteBuf content) {
        try {
            return ByteBufUtil.getBytes(content);
        } finally {
            content.release();
        }
    }

    /** An asterisk is as good in a header's name as in its value. */
    private HttpHeaders masked(HttpHeaders headers) {
        var copy = new DefaultHttpHeaders();
        headers.forEach(header -> copy.add(mask.apply(header.getKey()), mask.apply(header.getValue())));
        return copy;
    }
}
