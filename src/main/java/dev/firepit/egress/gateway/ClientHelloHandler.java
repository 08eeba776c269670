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

/** Reads a TLS hello's name, and then passes the connection through or ends its TLS here. */
final class ClientHelloHandler extends AbstractSniHandler<Boolean> {
    private static final int LONGEST = 64 * 1024;

    private final Gateway gateway;
    private final Destination outside;
    private @Nullable ChannelEnd guest;

    private ClientHelloHandler(Gateway gateway, Destination outside) {
        super(LONGEST, UpstreamDialer.HANDSHAKE_DEADLINE.toMillis());
        this.gateway = gateway;
        this.outside = outside;
    }

    static void read(Gateway gateway, Destination destination, ChannelEnd outer) {
        var hello = new ClientHelloHandler(gateway, destination);
        outer.behind(end -> hello.guest = end, hello);
    }

    @Override
    protected Future<Boolean> lookup(ChannelHandlerContext context, @Nullable String sni) {
        return context.executor().newSucceededFuture(true);
    }

    @Override
    protected void onLookupComplete(ChannelHandlerContext context, @Nullable String sni, Future<Boolean> unused) {
        ChannelEnd end = requireNonNull(guest);
        Optional<HostName> named = Optional.ofNullable(sni).flatMap(HostName::parse);
        Destination destination =
                outside.insideTls(named.filter(host -> !host.isAddress()).orElse(null));
        ConnectionAttempt unread = destination.attempt(ConnectionAttempt.Kind.TLS);
        if (sni != null && named.isEmpty()) {
            Flow.note(gateway, "tls", unread, new Refused(Reason.AMBIGUOUS, "the TLS hello names no valid host"), null);
            end.abort();
        } else if (gateway.judge().decide(unread) instanceof Allowed allowed) {
            TcpTunnel.open(gateway, end, unread, allowed, false);
            context.pipeline().remove(this);
        } else {
            // Even where nothing is allowed: only inside can a request be told why.
            HostName shown = Stream.of(destination.name(), outside.name(), outside.sent())
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElseThrow();
            var tls = new SslHandler(gateway.shared().guestTls().engineFor(shown));
            tls.setHandshakeTimeoutMillis(UpstreamDialer.HANDSHAKE_DEADLINE.toMillis());
            tls.handshakeFuture().addListener(shaken -> goOn(destination, end, tls, shaken.isSuccess()));
            context.pipeline().replace(this, "tls", tls);
        }
    }

    private void goOn(Destination destination, ChannelEnd end, SslHandler tls, boolean shaken) {
        if (!shaken) {
            ConnectionAttempt contact = destination.attempt(ConnectionAttempt.Kind.CONTACT);
            Flow.note(
                    gateway,
                    "tls",
                    contact,
                    gateway.judge().decide(contact),
                    "the client broke off TLS; if it pins a certificate or has CAs of its own, allow it with passthrough");
            end.abort();
            return;
        }
        String protocol = requireNonNullElse(tls.engine().getApplicationProtocol(), "");
        if (protocol.isEmpty()) {
            TcpAcceptor.sniff(gateway, destination, end);
        } else {
            GuestHttpConnection.serve(gateway, destination, end, protocol.equals(GuestTls.HTTP_2));
        }
    }
}
