package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.PolicyEvaluator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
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

/**
 * Connects an allowed flow to its server. It resolves the name, asks the policy about each address, and tries the
 * allowed ones in order, through the upstream proxy and with verified TLS where those apply.
 */
final class UpstreamDialer {
    static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(60);

    private static final int CONNECT_TIMEOUT_MILLIS = 10_000;
    private static final int MAX_TRIES = 4;

    /**
     * An established connection.
     *
     * @param address the server's address, or null if the upstream proxy resolved the name
     * @param endsAtProxy whether the peer is the upstream proxy itself, which expects requests with absolute URLs
     */
    record Connection(ChannelEnd end, @Nullable HostName address, boolean endsAtProxy) {}

    /** Whoever needs the connection: a guest's flow, or a request of the server's own. Called on its event loop. */
    interface Requester {
        EventLoop loop();

        PolicyEvaluator evaluator();

        ConnectionAttempt attempt();

        boolean isEnded();

        /** Asks the policy about a resolved address, and returns the refusal if there is one. */
        Optional<Refused> tryUseAddress(HostName address);

        /** Returns the refusal if the requester is at its limit of sockets, or of lookups if it needs one. */
        Optional<Refused> tryAdmit(@Nullable HostName lookup);

        Future<List<InetAddress>> addresses(String name);

        /** Sets a new socket's options and first handlers. */
        void configure(SocketChannel socket);

        /** Registers a socket with the event loop, and makes sure that it closes when the requester does. */
        void register(SocketChannel socket);
    }

    private final Requester requester;
    private final UpstreamProxy proxy;
    private final UpstreamTls upstreamTls;
    private final ConnectionAttempt attempt;
    private final @Nullable List<String> tlsProtocols;
    private final Promise<Connection> result;
    private final Deque<HostName> candidates = new ArrayDeque<>();
    private Throwable failure = new IOException("the flow was closed");
    private int tries;

    private UpstreamDialer(
            Requester requester, UpstreamProxy proxy, UpstreamTls upstreamTls, @Nullable List<String> tlsProtocols) {
        this.requester = requester;
        this.proxy = proxy;
        this.upstreamTls = upstreamTls;
        this.attempt = requester.attempt();
        this.tlsProtocols = tlsProtocols;
        this.result = requester.loop().newPromise();
    }

    /**
     * Starts to connect. The result fails with a {@link DeniedException}, or with a message that is safe to show the
     * guest.
     *
     * @param tlsProtocols the ALPN protocols to offer over verified TLS, or null for no TLS
     */
    static Future<Connection> dial(Gateway gateway, Flow flow, @Nullable List<String> tlsProtocols) {
        GatewayFactory.Shared shared = gateway.shared();
        return dial(
                new FlowRequester(gateway, flow),
                flow.allowed().host(),
                shared.proxy(),
                shared.upstreamTls(),
                tlsProtocols);
    }

    /** Starts to connect to a host that the requester's policy has allowed. */
    static Future<Connection> dial(
            Requester requester,
            HostName host,
            UpstreamProxy proxy,
            UpstreamTls upstreamTls,
            @Nullable List<String> tlsProtocols) {
        var dialer = new UpstreamDialer(requester, proxy, upstreamTls, tlsProtocols);
        dialer.resolveAndConnect(host);
        return dialer.result;
    }

    /** Sets the options and handlers of a socket that carries a guest's stream, on the guest's side or the server's. */
    static void configureSocket(Gateway gateway, SocketChannel socket) {
        socket.config()
                .setAutoRead(false)
                .setAllowHalfClosure(true)
                // Keep reading after a failed write, since the peer may have sent an error response before it closed.
                .setAutoClose(false)
                .setTcpNoDelay(true)
                .setKeepAlive(true)
                .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(1024, 16 * 1024, 64 * 1024));
        socket.pipeline().addFirst(new BandwidthThrottle(gateway));
        ResetOnClose.install(socket);
    }

    private void resolveAndConnect(HostName host) {
        boolean needsLookup = !host.isAddress() && !proxy.resolvesNames(attempt, requester.evaluator());
        Optional<Refused> overLimit = requester.tryAdmit(needsLookup ? host : null);
        if (overLimit.isPresent()) {
            result.setFailure(new DeniedException(overLimit.get()));
        } else if (host.isAddress()) {
            candidates.add(host);
            tryNextAddress();
        } else if (!needsLookup) {
            connectViaProxy(InetSocketAddress.createUnresolved(host.text(), attempt.port()), null);
        } else {
            resolve(host.text(), addresses -> {
                addresses.stream().map(HostName::of).forEach(candidates::add);
                tryNextAddress();
            });
        }
    }

    private void resolve(String name, Consumer<List<InetAddress>> next) {
        Future<List<InetAddress>> lookup = requester.addresses(name);
        lookup.addListener(_ -> {
            if (lookup.isSuccess()) {
                next.accept(lookup.getNow());
            } else {
                String explanation = UpstreamResolver.isNegativeAnswer(lookup.cause())
                        ? "it has no IPv4 address"
                        : "no DNS server answered";
                result.setFailure(new IOException("couldn't resolve %s: %s".formatted(name, explanation)));
            }
        });
    }

    private void tryNextAddress() {
        while (!requester.isEnded() && tries < MAX_TRIES && !candidates.isEmpty()) {
            HostName address = candidates.remove();
            Optional<Refused> refusal = requester.tryUseAddress(address);
            if (refusal.isEmpty()) {
                tries++;
                var server = new InetSocketAddress(address.address(), attempt.port());
                if (proxy.isUsedFor(attempt, address)) {
                    connectViaProxy(server, address);
                } else {
                    connect(server, null, address, false);
                }
                return;
            }
            failure = tries == 0 ? new DeniedException(refusal.get()) : failure;
        }
        result.setFailure(failure);
    }

    private void connectViaProxy(InetSocketAddress server, @Nullable HostName address) {
        resolve(proxy.host(), found -> {
            // Proxies commonly allow CONNECT only to port 443, and expect plain HTTP requests to be sent to them.
            if (address == null && tlsProtocols == null && attempt.kind() == ConnectionAttempt.Kind.HTTP) {
                connect(new InetSocketAddress(found.getFirst(), proxy.port()), null, null, true);
            } else {
                connect(server, proxy.tunnelHandler(found.getFirst()), address, false);
            }
        });
    }

    private void connect(
            InetSocketAddress remote, @Nullable ProxyHandler tunnel, @Nullable HostName address, boolean endsAtProxy) {
        ChannelEnd end;
        try {
            var socket = new NioSocketChannel();
            socket.config().setConnectTimeoutMillis(CONNECT_TIMEOUT_MILLIS);
            requester.configure(socket);
            end = tunnel == null ? ChannelEnd.of(socket) : ChannelEnd.of(socket, tunnel);
            end.setListener(() -> {});
            requester.register(socket);
        } catch (ChannelException e) {
            result.setFailure(new IOException("the gateway couldn't open a socket", e));
            return;
        }
        continueOrTryNext(end, end.channel().connect(remote), "connect to", () -> {
            var connection = new Connection(end, address, endsAtProxy);
            if (tunnel == null) {
                startTlsIfNeeded(connection);
            } else {
                continueOrTryNext(
                        end,
                        tunnel.connectFuture(),
                        "get through the upstream proxy to",
                        () -> startTlsIfNeeded(connection));
            }
        });
    }

    private void startTlsIfNeeded(Connection connection) {
        if (tlsProtocols == null) {
            result.setSuccess(connection);
            return;
        }
        var tls = new SslHandler(upstreamTls.engineFor(attempt.host(), attempt.port(), tlsProtocols));
        tls.setHandshakeTimeoutMillis(HANDSHAKE_TIMEOUT.toMillis());
        ChannelEnd inner = connection.end.withHandlers(tls);
        inner.setListener(() -> {});
        inner.requestRead();
        continueOrTryNext(
                inner,
                tls.handshakeFuture(),
                "verify",
                () -> result.setSuccess(new Connection(inner, connection.address, false)));
    }

    /**
     * Runs {@code next} if the step succeeds while the flow is open. Otherwise it closes the socket and tries the next
     * address.
     */
    private void continueOrTryNext(ChannelEnd end, Future<?> step, String action, Runnable next) {
        step.addListener(_ -> {
            if (step.isSuccess() && !requester.isEnded()) {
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
                failure = new IOException("couldn't %s %s:%d: %s"
                        .formatted(action, attempt.host(), attempt.port(), describeFailure(step.cause())));
            }
            tryNextAddress();
        });
    }

    /** Returns the root cause's message without the addresses that Netty adds, which may be private. */
    private static String describeFailure(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String message = requireNonNullElse(root.getMessage(), "the connection was closed");
        return message.replaceFirst("^http, .* => [^,]*, ", "").replaceFirst(": \\S*/\\S+$", "");
    }
}
