package dev.firepit.http.api.stream;

import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.INTERNAL_SERVER_ERROR;
import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.NORMAL_CLOSURE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.ApiJson;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ResponseAborter;
import io.netty.handler.codec.http.websocketx.WebSocketCloseStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.ext.web.RoutingContext;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;

/** A WebSocket for blocking code, with back-pressure both ways. */
public final class BlockingSocket {
    public sealed interface Message {}

    public record Text(String json) implements Message {}

    public record Bytes(Buffer bytes) implements Message {}

    public record Broken(FirepitException why) implements Message {}

    public record Closed() implements Message {}

    private final ServerWebSocket socket;
    private final Context eventLoop;
    private final BlockingQueue<Message> received = new LinkedBlockingQueue<>();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

    /** Runs on the event loop, so that no message arrives before its handler. */
    private BlockingSocket(ServerWebSocket socket, Context eventLoop) {
        this.socket = socket;
        this.eventLoop = eventLoop;
        long pings = eventLoop.owner().setPeriodic(StreamEventWriter.KEEPALIVE.toMillis(), _ -> ping());
        socket.textMessageHandler(json -> receive(new Text(json)))
                .binaryMessageHandler(bytes -> receive(new Bytes(bytes)))
                .exceptionHandler(_ -> receive(new Broken(new FirepitException(
                        ErrorCode.INVALID_REQUEST, "a message was malformed or over 1 MiB; send smaller ones"))))
                .closeHandler(_ -> {
                    eventLoop.owner().cancelTimer(pings);
                    received.add(new Closed());
                    closed.complete(true);
                });
    }

    /** Empty if the client has gone or its handshake was bad, which Vert.x answers by itself. */
    public static Optional<BlockingSocket> accept(RoutingContext context) {
        Context eventLoop = HttpExchange.of(context).eventLoop();
        var accepted = new CompletableFuture<Optional<BlockingSocket>>();
        HttpExchange.of(context).whenOver(() -> eventLoop.runOnContext(_ -> accepted.complete(Optional.empty())));
        eventLoop.runOnContext(_ -> context.request()
                .toWebSocket()
                .onSuccess(_ -> ResponseAborter.sendNoCloseFrame(context.request()))
                .map(socket -> Optional.of(new BlockingSocket(socket, eventLoop)))
                .onComplete(accepted::complete, _ -> accepted.complete(Optional.empty())));
        return accepted.join();
    }

    private void receive(Message message) {
        socket.pause();
        received.add(message);
    }

    private void ping() {
        if (!socket.isClosed() && !socket.writeQueueFull()) {
            socket.writePing(Buffer.buffer());
        }
    }

    public Message next() {
        try {
            Message message = received.take();
            eventLoop.runOnContext(_ -> socket.resume());
            return message;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return new Closed();
        }
    }

    /** The action must not block. */
    public void whenClosed(Runnable action) {
        var _ = closed.thenRun(action);
    }

    public void send(byte[] screen) {
        await(socket.writeBinaryMessage(Buffer.buffer(screen)));
    }

    public void send(StreamEvent event) {
        await(socket.writeTextMessage(new String(ApiJson.write(event), UTF_8)));
    }

    public void send(String text) {
        await(socket.writeTextMessage(text));
    }

    /** Closes with status 1000 if the stream came to its end, and otherwise with 1011. */
    public void close(boolean complete) {
        WebSocketCloseStatus status = complete ? NORMAL_CLOSURE : INTERNAL_SERVER_ERROR;
        // Whatever is still on its way is dropped; a paused socket would never read the client's reply to the close.
        eventLoop.runOnContext(_ -> {
            if (!socket.isClosed()) {
                socket.textMessageHandler(_ -> {}).binaryMessageHandler(_ -> {});
            }
            socket.resume().close((short) status.code());
        });
    }

    private void await(Future<Void> write) {
        try {
            write.toCompletionStage().toCompletableFuture().join();
        } catch (CompletionException e) {
            closed.complete(true);
        }
    }
}
