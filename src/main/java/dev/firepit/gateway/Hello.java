package dev.firepit.gateway;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.egress.Verdict.Allowed;
import dev.firepit.egress.Verdict.Reason;
import dev.firepit.egress.Verdict.Refused;
import dev.firepit.rule.Attempt;
import dev.firepit.rule.Host;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a TLS hello's name, and then passes the connection through or ends its TLS here. */
final class Hello extends AbstractSniHandler<Boolean> {
    private static final int LONGEST = 64 * 1024;

    private final Gateway gateway;
    private final Place outside;
    private @Nullable End guest;

    private Hello(Gateway gateway, Place outside) {
        super(LONGEST, Dial.HANDSHAKE_DEADLINE.toMillis());
        this.gateway = gateway;
        this.outside = outside;
    }

    static void read(Gateway gateway, Place place, End outer) {
        var hello = new Hello(gateway, place);
        outer.behind(end -> hello.guest = end, hello);
    }

    @Override
    protected Future<Boolean> lookup(ChannelHandlerContext context, @Nullable String sni) {
        return context.executor().newSucceededFuture(true);
    }

    @Override
    protected void onLookupComplete(ChannelHandlerContext context, @Nullable String sni, Future<Boolean> unused) {
        End end = requireNonNull(guest);
        Optional<Host> named = Optional.ofNullable(sni).flatMap(Host::parse);
        Place place = outside.insideTls(named.filter(host -> !host.isAddress()).orElse(null));
        Attempt unread = place.attempt(Attempt.Kind.TLS);
        if (sni != null && named.isEmpty()) {
            Flow.note(gateway, "tls", unread, new Refused(Reason.AMBIGUOUS, "the TLS hello names no valid host"), null);
            end.abort();
        } else if (gateway.judge().decide(unread) instanceof Allowed allowed) {
            Tunnel.open(gateway, end, unread, allowed, false);
            context.pipeline().remove(this);
        } else {
            // Even where nothing is allowed: only inside can a request be told why.
            Host shown = Stream.of(place.name(), outside.name(), outside.sent())
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElseThrow();
            var tls = new SslHandler(gateway.shared().guestTls().engineFor(shown));
            tls.setHandshakeTimeoutMillis(Dial.HANDSHAKE_DEADLINE.toMillis());
            tls.handshakeFuture().addListener(shaken -> goOn(place, end, tls, shaken.isSuccess()));
            context.pipeline().replace(this, "tls", tls);
        }
    }

    private void goOn(Place place, End end, SslHandler tls, boolean shaken) {
        if (!shaken) {
            Attempt contact = place.attempt(Attempt.Kind.CONTACT);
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
            Intake.sniff(gateway, place, end);
        } else {
            Site.serve(gateway, place, end, protocol.equals(GuestTls.HTTP_2));
        }
    }
}
