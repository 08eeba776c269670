package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a guest's TCP connection is going. It builds the {@link ConnectionAttempt}s that the policy evaluates.
 *
 * @param address the destination address of the guest's packets, which may be a virtual address
 * @param name inside TLS, the SNI; otherwise the name that DNS gave the guest this address for
 * @param tls whether this describes the stream inside a TLS connection
 */
record Destination(HostName address, @Nullable HostName name, int port, boolean tls) {
    Destination insideTls(@Nullable HostName sni) {
        return new Destination(address, sni, port, true);
    }

    ConnectionAttempt attempt(ConnectionAttempt.Kind kind) {
        return ConnectionAttempt.of(
                kind,
                name,
                tls && kind == ConnectionAttempt.Kind.TCP && name != null ? null : addressToEvaluate(name),
                port);
    }

    ConnectionAttempt httpAttempt(@Nullable HostName hostName, List<String> methods, RequestPath path) {
        return new ConnectionAttempt(
                ConnectionAttempt.Kind.HTTP, hostName, addressToEvaluate(hostName), port, methods, path);
    }

    /** Whether the port is HTTP's or HTTPS's, where the client always sends first. */
    boolean isOnWebPort() {
        return port == 80 || port == 443;
    }

    String httpScheme() {
        return tls ? "https" : "http";
    }

    /** A virtual address only represents a name, so it is left out when the name is known. */
    private @Nullable HostName addressToEvaluate(@Nullable HostName hostName) {
        return hostName != null && VirtualAddresses.isVirtual(address) ? null : address;
    }
}
