package dev.firepit.http.core;

import dev.firepit.base.settings.Settings;
import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.net.InetSocketAddress;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Limits the number of the server's connections, and closes those that are idle. */
@Singleton
public final class ConnectionLimiter {
    /** The deadline for the first request's headers, even if they keep trickling in. */
    private static final int FIRST_REQUEST_SECONDS = 60;

    private static final AttributeKey<IdleTimer> IDLE_TIMER = AttributeKey.valueOf(IdleTimer.class.getName());

    private static final AttributeKey<Boolean> PEER = AttributeKey.valueOf(ConnectionLimiter.class.getName() + ".peer");

    private static final class IdleTimer {
        private final Channel channel;
        private int requests;
        private @Nullable Future<?> closing;

        IdleTimer(Channel channel) {
            this.channel = channel;
        }

        synchronized void begin() {
            requests++;
            cancel();
        }

        synchronized void end(int idleSeconds) {
            requests--;
            closeIfIdleFor(idleSeconds);
        }

        synchronized void closeIfIdleFor(int seconds) {
            if (requests == 0 && channel.isOpen()) {
                closing = channel.eventLoop()
                        .schedule(
                                () -> {
                                    var _ = channel.close();
                                },
                                seconds,
                                TimeUnit.SECONDS);
            }
        }

        synchronized void cancel() {
            if (closing != null) {
                closing.cancel(false);
            }
        }
    }

    private final int maxConnections;
    private final int idleSeconds;
    private final AtomicInteger open = new AtomicInteger();

    ConnectionLimiter(Settings settings) {
        maxConnections = settings.limits().connections();
        idleSeconds = settings.limits().idleConnectionSeconds();
    }

    /** Call on the event loop of a new connection. A connection over the limit is closed. */
    public void accept(Channel channel) {
        var timer = new IdleTimer(channel);
        channel.attr(IDLE_TIMER).set(timer);
        // The host's own command line and the watchdog must get through whatever others do.
        boolean tooMany = open.incrementAndGet() > maxConnections && !isLocal(channel);
        channel.closeFuture().addListener(_ -> {
            open.decrementAndGet();
            timer.cancel();
        });
        timer.closeIfIdleFor(Math.min(FIRST_REQUEST_SECONDS, idleSeconds));
        if (tooMany) {
            var _ = channel.close();
        }
    }

    public int count() {
        return open.get();
    }

    /** Keeps the request's connection open for as long as the request lasts. */
    public void hold(HttpExchange exchange) {
        IdleTimer timer = NettyChannels.of(exchange.request()).attr(IDLE_TIMER).get();
        // A connection that was opened before the server was ready has no timer.
        if (timer != null) {
            timer.begin();
            exchange.whenReleased(() -> timer.end(idleSeconds));
        }
    }

    /** Call this only for a channel whose TLS handshake requires the certificate of another host of the fleet. */
    public static void markPeer(Channel channel) {
        channel.attr(PEER).set(true);
        PeerCloseSignal.watch(channel);
    }

    public static boolean isPeer(HttpServerRequest request) {
        return NettyChannels.of(request).hasAttr(PEER);
    }

    public static boolean isLocal(HttpServerRequest request) {
        return isLocal(NettyChannels.of(request));
    }

    /** A server that listens on one outside address is called at that address by its own host too. */
    private static boolean isLocal(Channel channel) {
        return channel.remoteAddress() instanceof InetSocketAddress peer
                && channel.localAddress() instanceof InetSocketAddress own
                && (peer.getAddress().isLoopbackAddress() || peer.getAddress().equals(own.getAddress()));
    }
}
