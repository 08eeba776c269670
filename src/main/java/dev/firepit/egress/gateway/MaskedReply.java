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

/** Masks secrets in one reply: in its status line, headers, body and trailers, or in its WebSocket messages. */
final class MaskedReply {
    /** Deflate compresses by a factor of about a thousand at most, so one step yields about a megabyte. */
    private static final int MAX_COMPRESSED_STEP_BYTES = 1024;

    private static final int MAX_FRAME_BYTES = 8 << 20;

    private static final byte[] MARKER = {'e', 'n', 'd'};

    private final List<String> encodings;
    private final SecretMask mask;
    private final GrpcMessages grpcMessages = new GrpcMessages();
    private @Nullable EmbeddedChannel inflater;
    private boolean isGzip;
    private boolean isGrpc;
    private boolean bodyBegun;

    /** Also changes the request to ask for an uncompressed reply, which can be searched for secrets. */
    MaskedReply(List<String> encodings, HttpRequest request) {
        this.encodings = encodings;
        request.headers().remove("grpc-accept-encoding");
        mask = new SecretMask(encodings);
        request.headers().set("Accept-Encoding", "identity").remove(HttpHeaderNames.SEC_WEBSOCKET_EXTENSIONS);
    }

    void maskHead(HttpResponse head, boolean hasBody) throws IOException {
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
        head.headers().set(maskHeaders(head.headers()));
    }

    /**
     * Masks a part of the body, and takes ownership of it. A large compressed part is handled in steps, and its
     * remainder goes to {@code pushBack}.
     */
    HttpContent maskBody(HttpContent part, Consumer<HttpContent> pushBack) throws IOException {
        if (inflater != null && part.content().readableBytes() > MAX_COMPRESSED_STEP_BYTES) {
            ByteBuf step = part.content().readRetainedSlice(MAX_COMPRESSED_STEP_BYTES);
            pushBack.accept(part);
            return maskBody(new DefaultHttpContent(step), pushBack);
        }
        bodyBegun |= part.content().isReadable();
        byte[] plain = decompress(part.content());
        // Hold nothing back at the end of a gRPC message: the server may send no more until the guest has answered it.
        boolean complete = (isGrpc && grpcMessages.advance(plain)) || part instanceof LastHttpContent;
        ByteBuf bytes = Unpooled.wrappedBuffer(mask.apply(plain, complete));
        if (part instanceof LastHttpContent last) {
            requireCompleteCompressedStream();
            close();
            return new DefaultLastHttpContent(bytes, maskHeaders(last.trailingHeaders()));
        }
        return new DefaultHttpContent(bytes);
    }

    /** Wraps the server's end of a WebSocket so that it yields frames with their secrets masked. */
    ChannelEnd maskFrames(ChannelEnd server) {
        var limits = WebSocketDecoderConfig.newBuilder()
                .expectMaskedFrames(false)
                .maxFramePayloadLength(MAX_FRAME_BYTES)
                .closeOnProtocolViolation(false)
                .build();
        return server.withHandlers(new WebSocket13FrameDecoder(limits), new MessageToMessageDecoder<WebSocketFrame>() {
            @Override
            protected void decode(ChannelHandlerContext context, WebSocketFrame frame, List<Object> out) {
                // A control frame may come between the fragments of a message.
                boolean control = frame instanceof PingWebSocketFrame
                        || frame instanceof PongWebSocketFrame
                        || frame instanceof CloseWebSocketFrame;
                byte[] payload = (control ? new SecretMask(encodings) : mask)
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

    /** The guest receives the reply decompressed, so it can't detect a truncated compressed stream itself. */
    private void requireCompleteCompressedStream() throws IOException {
        if (inflater == null || !bodyBegun) {
            return;
        }
        // The gzip decoder never reports an end, since another member may follow. So feed it one more member, which
        // decodes correctly only if the previous one was complete.
        boolean complete = isGzip
                ? Arrays.equals(decompress(Unpooled.wrappedBuffer(gzip(MARKER))), MARKER)
                : inflater.pipeline().get(JdkZlibDecoder.class).isClosed();
        if (!complete) {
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

    private byte[] decompress(ByteBuf content) throws IOException {
        if (inflater == null) {
            return readAndRelease(content);
        }
        try {
            inflater.writeInbound(content);
        } catch (DecoderException e) {
            throw new IOException("the reply's compression is damaged", e);
        }
        var plain = new ByteArrayOutputStream();
        for (ByteBuf piece = inflater.readInbound(); piece != null; piece = inflater.readInbound()) {
            plain.writeBytes(readAndRelease(piece));
        }
        return plain.toByteArray();
    }

    private static byte[] readAndRelease(ByteBuf content) {
        try {
            return ByteBufUtil.getBytes(content);
        } finally {
            content.release();
        }
    }

    /** Masks names as well as values. Asterisks are valid in both. */
    private HttpHeaders maskHeaders(HttpHeaders headers) {
        var copy = new DefaultHttpHeaders();
        headers.forEach(header -> copy.add(mask.apply(header.getKey()), mask.apply(header.getValue())));
        return copy;
    }
}
