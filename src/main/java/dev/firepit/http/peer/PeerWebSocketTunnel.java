package dev.firepit.http.peer;

import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.NettyChannels;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.net.NetSocket;

/**
 * Relays the bytes of a WebSocket that another host has accepted. It works on that connection's channel, because the
 * socket that Vert.x makes of a reply has no back-pressure, and drops what is queued when the other end closes.
 */
final class PeerWebSocketTunnel {

    private final HttpExchange exchange;
    private final HttpClientResponse reply;
    private final Channel peer;
    private final Promise<NetSocket> client = Promise.promise();

    PeerWebSocketTunnel(HttpExchange exchange, HttpClientResponse reply) {
        this.exchange = exchange;
        this.reply = reply;
        peer = NettyChannels.of(reply.request().connection());
    }

    /** Call this, like the other methods, on the exchange's event loop. */
    void open() {
        client.future().onComplete(this::copyToPeer, _ -> abort());
        reply.handler(bytes -> client.future().onSuccess(socket -> copyToClient(socket, bytes)));
        HttpRelay.switchProtocols(exchange).onComplete(client);
    }

    private void copyToPeer(NetSocket socket) {
        socket.pause()
                .handler(bytes -> peer.writeAndFlush(Unpooled.wrappedBuffer(bytes.getBytes()))
                        .addListener(_ -> exchange.eventLoop().runOnContext(_ -> socket.fetch(1))))
                .drainHandler(_ -> peer.config().setAutoRead(true))
                .endHandler(_ -> closePeer())
                .exceptionHandler(_ -> socket.close())
                // After the client closes, its last bytes get a grace period to reach the other host.
                .closeHandler(
                        _ -> exchange.eventLoop().owner().setTimer(HttpRelay.CLOSE_GRACE.toMillis(), _ -> closePeer()))
                .fetch(1);
    }

    private void copyToClient(NetSocket socket, Buffer bytes) {
        socket.write(bytes);
        if (socket.writeQueueFull()) {
            peer.config().setAutoRead(false);
        }
    }

    /** The other host has closed; the client gets what it sent first. */
    void finish() {
        client.future().onSuccess(NetSocket::close);
        closePeer();
    }

    void abort() {
        exchange.disconnect();
        closePeer();
    }

    private void closePeer() {
        var _ = peer.close();
    }
}
