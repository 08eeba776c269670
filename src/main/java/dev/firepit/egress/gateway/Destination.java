package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a guest's connection is aimed.
 *
 * @param sent the address on its packets, which may be a stand-in
 * @param name inside TLS, the SNI; otherwise the name that the guest was given this address for
 */
record Destination(HostName sent, @Nullable HostName name, int port, boolean tls) {
    Destination insideTls(@Nullable HostName sni) {
        return new Destination(sent, sni, port, true);
    }

    ConnectionAttempt attempt(ConnectionAttempt.Kind kind) {
        return ConnectionAttempt.of(
                kind,
                name,
                tls && kind == ConnectionAttempt.Kind.TCP && name != null ? null : addressBeside(name),
                port);
    }

    ConnectionAttempt request(@Nullable HostName named, List<String> methods, RequestPath path) {
        return new ConnectionAttempt(ConnectionAttempt.Kind.HTTP, named, addressBeside(named), port, methods, path);
    }

    /** Whether the client is sure to speak first. */
    boolean isForWeb() {
        return port == 80 || port == 443;
    }

    String httpProtocol() {
        return tls ? "https" : "http";
    }

    private @Nullable HostName addressBeside(@Nullable HostName named) {
        return named != null && VirtualAddresses.isStandIn(sent) ? null : sent;
    }
}
