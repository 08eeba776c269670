package dev.firepit.base.rule;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that a guest tries to do. It has a name, an address or both.
 *
 * @param name the host that the guest named
 * @param address where it sent its packets, unless that was an address that the gateway made up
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
        /** TLS that is passed through unread. */
        TLS,
        /** One request, plain or inside TLS that the gateway ends. */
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

    /** Where servers are known to tell sites apart by what a client says. */
    public boolean isOnWebPort() {
        return port == 80 || port == 443;
    }
}
