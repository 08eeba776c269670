package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the server name (SNI) from a guest's TLS ClientHello and asks the policy about it. If TLS may pass through
 * unread, it opens a {@link TcpTunnel}. Otherwise it terminates TLS, so that the requests inside can be evaluated.
 */
final class ClientHelloHandler extends AbstractSniHandler<Boolean> {
    private static final int MAX_HELLO_BYTES = 64 * 1024;

    private final Gateway gateway;
    private final Destination tcpDestination;
    private @Nullable ChannelEnd guest;

    private ClientHelloHandler(Gateway gateway, Destination tcpDestination) {
        super(MAX_HELLO_BYTES, UpstreamDialer.HANDSHAKE_TIMEOUT.toMillis());
        this.gateway = gateway;
        this.tcpDestination = tcpDestination;
    }

    static void install(Gateway gateway, Destination destination, ChannelEnd guestEnd) {
        var handler = new ClientHelloHandler(gateway, destination);
        guestEnd.withHandlers(end -> handler.guest = end, handler);
    }

    @Override
    protected Future<Boolean> lookup(ChannelHandlerContext context, @Nullable String sni) {
        return context.executor().newSucceededFuture(true);
    }

    @Override
    protected void onLookupComplete(ChannelHandlerContext context, @Nullable String sni, Future<Boolean> unused) {
        ChannelEnd end = requireNonNull(guest);
        Optional<HostName> serverName = Optional.ofNullable(sni).flatMap(HostName::parse);
        Destination destination = tcpDestination.insideTls(
                serverName.filter(host -> !host.isAddress()).orElse(null));
        ConnectionAttempt passthrough = destination.attempt(ConnectionAttempt.Kind.TLS);
        if (sni != null && serverName.isEmpty()) {
            Flow.logDecision(
                    gateway,
                    "tls",
                    passthrough,
                    new Refused(Reason.AMBIGUOUS, "the TLS hello names no valid host"),
                    null);
            end.abort();
        } else if (gateway.evaluator().decide(passthrough) instanceof Allowed allowed) {
            TcpTunnel.open(gateway, end, passthrough, allowed, false);
            context.pipeline().remove(this);
        } else {
            // Terminate TLS even if nothing is allowed, because only an HTTP reply can tell the client why.
            HostName certificateHost = Stream.of(destination.name(), tcpDestination.name(), tcpDestination.address())
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElseThrow();
            var tls = new SslHandler(gateway.shared().guestTls().engineFor(certificateHost));
            tls.setHandshakeTimeoutMillis(UpstreamDialer.HANDSHAKE_TIMEOUT.toMillis());
            tls.handshakeFuture()
                    .addListener(handshake -> onHandshakeComplete(destination, end, tls, handshake.isSuccess()));
            context.pipeline().replace(this, "tls", tls);
        }
    }

    private void onHandshakeComplete(Destination destination, ChannelEnd end, SslHandler tls, boolean succeeded) {
        if (!succeeded) {
            ConnectionAttempt contact = destination.attempt(ConnectionAttempt.Kind.CONTACT);
            Flow.logDecision(
                    gateway,
                    "tls",
                    contact,
                    gateway.evaluator().decide(contact),
                    "the client broke off TLS; if it pins a certificate or has CAs of its own, allow it with passthrough");
            end.abort();
            return;
        }
        String protocol = requireNonNullElse(tls.engine().getApplicationProtocol(), "");
        if (protocol.isEmpty()) {
            ProtocolDetectionHandler.install(gateway, destination, end);
        } else {
            GuestHttpConnection.serve(gateway, destination, end, protocol.equals(GuestTls.HTTP_2));
        }
    }
}
