package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelException;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.proxy.ProxyHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Connects a flow to its server: resolves the name, has each address judged, and tries those that pass. */
final class UpstreamDialer {
    static final Duration HANDSHAKE_DEADLINE = Duration.ofSeconds(60);

    private static final int CONNECT_MILLIS = 10_000;
    private static final int MOST_TRIES = 4;

    /**
     * @param address null where the proxy resolved the name
     * @param atProxy whether it ends at the proxy, which then takes requests with whole URLs
     */
    record Link(ChannelEnd end, @Nullable HostName address, boolean atProxy) {}

    private final Gateway gateway;
    private final UpstreamProxy proxy;
    private final Flow flow;
    private final ConnectionAttempt attempt;
    private final @Nullable List<String> tlsProtocols;
    private final Promise<Link> result;
    private final Deque<HostName> candidates = new ArrayDeque<>();
    private Throwable failure = new IOException("the flow was closed");
    private int tries;

    private UpstreamDialer(Gateway gateway, Flow flow, @Nullable List<String> tlsProtocols) {
        this.gateway = gateway;
        this.proxy = gateway.shared().proxy();
        this.flow = flow;
        this.attempt = flow.attempt();
        this.tlsProtocols = tlsProtocols;
        this.result = gateway.loop().newPromise();
    }

    /**
     * Fails with a {@link DeniedException}, or with a message that is fit for the guest.
     *
     * @param tlsProtocols those to offer over verified TLS; null for no TLS
     */
    static Future<Link> start(Gateway gateway, Flow flow, @Nullable List<String> tlsProtocols) {
        var dial = new UpstreamDialer(gateway, flow, tlsProtocols);
        dial.begin(flow.allowed().host());
        return dial.result;
    }

    /** The options of every socket that carries a guest's stream. */
    static void tune(Gateway gateway, SocketChannel socket) {
        socket.config()
                .setAutoRead(false)
                .setAllowHalfClosure(true)
                // A peer that has stopped reading may still have said why.
                .setAutoClose(false)
                .setTcpNoDelay(true)
                .setKeepAlive(true)
                .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(1024, 16 * 1024, 64 * 1024));
        socket.pipeline().addFirst(new BandwidthThrottle(gateway));
        ResetByDefault.install(socket);
    }

    private void begin(HostName host) {
        if (!gateway.hasRoomToDial()) {
            result.setFailure(new DeniedException(gateway.tooManyFlows()));
        } else if (host.isAddress()) {
            candidates.add(host);
            tryNext();
        } else if (proxy.resolves(attempt, gateway.judge())) {
            viaProxy(InetSocketAddress.createUnresolved(host.text(), attempt.port()), null);
        } else if (!gateway.lookups().isRecent(host.text())
                && !gateway.lookups().trySpend()) {
            result.setFailure(new DeniedException(gateway.lookups().overLimit()));
        } else {
            resolve(host.text(), addresses -> {
                addresses.stream().map(HostName::of).forEach(candidates::add);
                tryNext();
            });
        }
    }

    private void resolve(String name, Consumer<List<InetAddress>> next) {
        Future<List<InetAddress>> lookup = gateway.lookups().addresses(name);
        lookup.addListener(_ -> {
            if (lookup.isSuccess()) {
                next.accept(lookup.getNow());
            } else {
                String why = UpstreamResolver.isDefinite(lookup.cause())
                        ? "it has no IPv4 address"
                        : "no DNS server answered";
                result.setFailure(new IOException("couldn't resolve %s: %s".formatted(name, why)));
            }
        });
    }

    private void tryNext() {
        while (!flow.isOver() && tries < MOST_TRIES && !candidates.isEmpty()) {
            HostName address = candidates.remove();
            Optional<Refused> refusal = flow.reach(address);
            if (refusal.isEmpty()) {
                tries++;
                var server = new InetSocketAddress(address.address(), attempt.port());
                if (proxy.carries(attempt, address)) {
                    viaProxy(server, address);
                } else {
                    connect(server, null, address, false);
                }
                return;
            }
            failure = tries == 0 ? new DeniedException(refusal.get()) : failure;
        }
        result.setFailure(failure);
    }

    private void viaProxy(InetSocketAddress server, @Nullable HostName address) {
        resolve(proxy.host(), found -> {
            // Proxies commonly tunnel only to port 443, and want plain requests handed to them.
            if (address == null && tlsProtocols == null && attempt.kind() == ConnectionAttempt.Kind.HTTP) {
                connect(new InetSocketAddress(found.getFirst(), proxy.port()), null, null, true);
            } else {
                connect(server, proxy.tunnelThrough(found.getFirst()), address, false);
            }
        });
    }

    private void connect(
            InetSocketAddress to, @Nullable ProxyHandler tunnel, @Nullable HostName address, boolean atProxy) {
        ChannelEnd end;
        try {
            var socket = new NioSocketChannel();
            socket.config().setConnectTimeoutMillis(CONNECT_MILLIS);
            tune(gateway, socket);
            end = tunnel == null ? ChannelEnd.of(socket) : ChannelEnd.of(socket, tunnel);
            end.listen(() -> {});
            gateway.adopt(socket);
        } catch (ChannelException e) {
            result.setFailure(new IOException("the gateway couldn't open a socket", e));
            return;
        }
        then(end, end.channel().connect(to), "connect to", () -> {
            var link = new Link(end, address, atProxy);
            if (tunnel == null) {
                secure(link);
            } else {
                then(end, tunnel.connectFuture(), "get through the upstream proxy to", () -> secure(link));
            }
        });
    }

    private void secure(Link link) {
        if (tlsProtocols == null) {
            result.setSuccess(link);
            return;
        }
        var tls = new SslHandler(gateway.shared().serverTls().engineFor(attempt.host(), attempt.port(), tlsProtocols));
        tls.setHandshakeTimeoutMillis(HANDSHAKE_DEADLINE.toMillis());
        ChannelEnd inner = link.end.behind(tls);
        inner.listen(() -> {});
        inner.watch();
        then(inner, tls.handshakeFuture(), "verify", () -> result.setSuccess(new Link(inner, link.address, false)));
    }

    private void then(ChannelEnd end, Future<?> step, String what, Runnable next) {
        step.addListener(_ -> {
            if (step.isSuccess() && !flow.isOver()) {
                try {
                    next.run();
                } catch (IllegalArgumentException e) {
                    end.abort();
                    result.tryFailure(new IOException("TLS can't carry the name " + attempt.host(), e));
                }
                return;
            }
            end.abort();
            if (!step.isSuccess()) {
                failure = new IOException(
                        "couldn't %s %s:%d: %s".formatted(what, attempt.host(), attempt.port(), reason(step.cause())));
            }
            tryNext();
        });
    }

    /** Without the addresses that Netty adds, which may be private. */
    private static String reason(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String message = requireNonNullElse(root.getMessage(), "the connection was closed");
        return message.replaceFirst("^http, .* => [^,]*, ", "").replaceFirst(": \\S*/\\S+$", "");
    }
}
