package dev.firepit.base.rule;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A DNS lookup, connection or HTTP request that a guest attempts. It has a name, an address or both.
 *
 * @param name the host that the guest named
 * @param address where it sent its packets, unless that was a virtual address from the gateway's DNS
 * @param port 0 for any
 * @param methods a request's method, then those that its headers ask a server to use instead
 */
public record ConnectionAttempt(
        Kind kind,
        @Nullable HostName name,
        @Nullable HostName address,
        int port,
        List<String> methods,
        @Nullable RequestPath path) {
    public enum Kind {
        /** Asks only whether anything might be allowed there. */
        CONTACT,
        /** A stream that is neither TLS nor HTTP. */
        TCP,
        UDP,
        /** TLS that is passed through without being decrypted. */
        TLS,
        /** One HTTP request, either plain or inside TLS that the gateway terminates. */
        HTTP
    }

    public static ConnectionAttempt lookup(HostName name) {
        return of(Kind.CONTACT, name, null, 0);
    }

    public static ConnectionAttempt of(Kind kind, @Nullable HostName name, @Nullable HostName address, int port) {
        return new ConnectionAttempt(kind, name, address, port, List.of(), null);
    }

    public ConnectionAttempt as(Kind other) {
        return of(other, name, address, port);
    }

    /** The name, or else the address. */
    public HostName host() {
        return requireNonNull(name != null ? name : address);
    }

    /** Whether the port is one on which servers commonly choose the site by the name that the client sends. */
    public boolean isOnWebPort() {
        return port == 80 || port == 443;
    }
}
