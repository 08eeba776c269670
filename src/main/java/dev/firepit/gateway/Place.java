package dev.firepit.gateway;

import dev.firepit.rule.Attempt;
import dev.firepit.rule.Host;
import dev.firepit.rule.RequestPath;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a guest's connection is aimed.
 *
 * @param sent the address on its packets, which may be a stand-in
 * @param name inside TLS, the SNI; otherwise the name that the guest was given this address for
 */
record Place(Host sent, @Nullable Host name, int port, boolean tls) {
    Place insideTls(@Nullable Host sni) {
        return new Place(sent, sni, port, true);
    }

    Attempt attempt(Attempt.Kind kind) {
        return Attempt.of(
                kind, name, tls && kind == Attempt.Kind.TCP && name != null ? null : addressBeside(name), port);
    }

    Attempt request(@Nullable Host named, List<String> methods, RequestPath path) {
        return new Attempt(Attempt.Kind.HTTP, named, addressBeside(named), port, methods, path);
    }

    /** Whether the client is sure to speak first. */
    boolean isForWeb() {
        return port == 80 || port == 443;
    }

    String httpProtocol() {
        return tls ? "https" : "http";
    }

    private @Nullable Host addressBeside(@Nullable Host named) {
        return named != null && AddressBook.isStandIn(sent) ? null : sent;
    }
}
