package dev.firepit.http.ingress;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.RequestBodyStream;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.vm.agent.GuestPort;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.NetSocket;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * Carries one request to a guest's server and its reply back, both streaming, and then a WebSocket if it becomes one.
 */
final class PortRelay {
    private static final int CHUNK_BYTES = 64 * 1024;

    private record Upgraded(NetSocket socket, InputStream input) {}

    private final HttpExchange exchange;
    private final GuestPort port;
    private final boolean ownOrigin;
    private final byte[] received = new byte[CHUNK_BYTES];
    private volatile boolean upgrading;

    PortRelay(HttpExchange exchange, GuestPort port, boolean ownOrigin) {
        this.exchange = exchange;
        this.port = port;
        this.ownOrigin = ownOrigin;
    }

    void run(HttpRequest head) throws IOException {
        exchange.whenOver(() -> {
            if (!upgrading) {
                port.close();
            }
        });
        boolean webSocket = head.headers().contains(HttpHeaderNames.UPGRADE);
        InputStream body = webSocket ? InputStream.nullInputStream() : exchange.body().stream();
        Thread.startVirtualThread(() -> send(head, body));
        boolean headOnly = head.method().equals(HttpMethod.HEAD);
        EmbeddedChannel decoder = codec(new HttpResponseDecoder(CHUNK_BYTES, CHUNK_BYTES, CHUNK_BYTES) {
            @Override
            protected boolean isContentAlwaysEmpty(HttpMessage message) {
                return headOnly || super.isContentAlwaysEmpty(message);
            }
        });
        try {
            HttpResponse reply = finalHead(decoder);
            if (reply.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
                if (!webSocket) {
                    throw new IOException("an upgrade that wasn't asked for");
                }
                switchProtocols(reply, decoder);
            } else {
                relayResponse(reply, decoder);
            }
        } finally {
            decoder.finishAndReleaseAll();
        }
    }

    private void send(HttpRequest head, InputStream body) {
        EmbeddedChannel encoder = codec(new HttpRequestEncoder());
        try {
            var chunk = new byte[CHUNK_BYTES];
            int count = body.read(chunk);
            if (count >= 0 && !HttpUtil.isContentLengthSet(head)) {
                HttpUtil.setTransferEncodingChunked(head, true);
            }
            write(encoder, head);
            for (; count >= 0; count = body.read(chunk)) {
                write(encoder, new DefaultHttpContent(Unpooled.wrappedBuffer(chunk, 0, count)));
            }
            write(encoder, LastHttpContent.EMPTY_LAST_CONTENT);
        } catch (IOException e) {
            // The guest's server has stopped reading, but may still send a response.
        } catch (RuntimeException cutOff) {
            port.close();
        } finally {
            encoder.finishAndReleaseAll();
        }
    }

    private void write(EmbeddedChannel encoder, HttpObject part) throws IOException {
        encoder.writeOutbound(part);
        var whole = new ByteArrayOutputStream();
        for (ByteBuf piece = encoder.readOutbound(); piece != null; piece = encoder.readOutbound()) {
            whole.writeBytes(consume(piece));
        }
        port.write(whole.toByteArray(), whole.size());
    }

    private HttpResponse finalHead(EmbeddedChannel decoder) throws IOException {
        while (true) {
            HttpObject part = next(decoder);
            if (part instanceof HttpResponse head
                    && (head.status().code() >= 200 || head.status().code() == 101)) {
                return head;
            }
            ReferenceCountUtil.release(part);
        }
    }

    private HttpObject next(EmbeddedChannel decoder) throws IOException {
        while (decoder.inboundMessages().isEmpty()) {
            if (!decoder.isOpen()) {
                throw new EOFException("the reply ended early");
            }
            int count = port.read(received);
            if (count < 0) {
                decoder.finish();
            } else {
                decoder.writeInbound(Unpooled.copiedBuffer(received, 0, count));
            }
        }
        HttpObject part = decoder.readInbound();
        if (part.decoderResult().isFailure()) {
            ReferenceCountUtil.release(part);
            throw new IOException("a malformed reply", part.decoderResult().cause());
        }
        return part;
    }

    private void relayResponse(HttpResponse head, EmbeddedChannel decoder) throws IOException {
        copyHead(head);
        if (HttpRelay.hasNoResponseBody(exchange.request(), head.status().code())) {
            exchange.writer().end();
            return;
        }
        exchange.writer().sendHead(!HttpUtil.isContentLengthSet(head));
        HttpContent content;
        do {
            content = (HttpContent) next(decoder);
            byte[] bytes = consume(content.content());
            if (bytes.length > 0 && !exchange.writer().write(bytes)) {
                throw new EOFException("the client has gone");
            }
        } while (!(content instanceof LastHttpContent));
        exchange.writer().end();
    }

    private void copyHead(HttpResponse head) {

        if (!ownOrigin) {
            // These would apply to the API's origin.
            head.headers()
                    .remove(HttpHeaderNames.SET_COOKIE)
                    .remove("Strict-Transport-Security")
                    .remove("Alt-Svc");
        }
        exchange.response().setStatusCode(head.status().code());
        HttpRelay.copyHeaders(head.headers(), exchange.response().headers()::add);
        if (!ownOrigin) {
            SandboxDomain.forbidActiveContent(exchange);
        }
    }

    private void switchProtocols(HttpResponse head, EmbeddedChannel decoder) {
        upgrading = true;
        copyHead(head);

        var accepted = new CompletableFuture<Optional<Upgraded>>();
        exchange.eventLoop().runOnContext(_ -> {
            if (exchange.isOver()) {
                accepted.complete(Optional.empty());
                return;
            }
            HttpRelay.switchProtocols(exchange)
                    .map(socket ->
                            Optional.of(new Upgraded(socket, RequestBodyStream.of(socket, exchange.eventLoop()))))
                    .onComplete(accepted::complete, _ -> accepted.complete(Optional.empty()));
        });
        accepted.join().ifPresent(client -> {
            // After the client closes, its last bytes get a grace period to reach the guest.
            client.socket.closeHandler(
                    _ -> exchange.eventLoop().owner().setTimer(HttpRelay.CLOSE_GRACE.toMillis(), _ -> port.close()));
            Thread.startVirtualThread(() -> copyToGuest(client.input));
            copyToClient(client.socket, decoder);
        });
    }

    private void copyToGuest(InputStream client) {
        try (port) {
            var chunk = new byte[CHUNK_BYTES];
            for (int count = client.read(chunk); count >= 0; count = client.read(chunk)) {
                port.write(chunk, count);
            }
            port.finishOutput();
        } catch (IOException | FirepitException e) {
            // One end has gone, and closing tells the other.
        }
    }

    private void copyToClient(NetSocket client, EmbeddedChannel decoder) {
        try {
            for (Object early = decoder.readInbound(); early != null; early = decoder.readInbound()) {
                client.write(
                        Buffer.buffer(consume(early instanceof HttpContent part ? part.content() : (ByteBuf) early)));
            }
            for (int count = port.read(received); count >= 0; count = port.read(received)) {
                client.write(Buffer.buffer(Arrays.copyOf(received, count)))
                        .toCompletionStage()
                        .toCompletableFuture()
                        .join();
            }
        } catch (IOException | CompletionException e) {
            // One end has gone, and closing tells the other.
        } finally {
            client.close();
        }
    }

    /** Uses unpooled buffers, because the pool's per-thread caches suit only long-lived threads. */
    private static EmbeddedChannel codec(ChannelHandler handler) {
        var channel = new EmbeddedChannel(handler);
        channel.config().setAllocator(new UnpooledByteBufAllocator(false));
        return channel;
    }

    private static byte[] consume(ByteBuf content) {
        try {
            return ByteBufUtil.getBytes(content);
        } finally {
            content.release();
        }
    }
}
