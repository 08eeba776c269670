package dev.firepit.app.server;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.http.peer.ListenScope;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The address that the server listens on.
 *
 * @param widened whether it also listens on every other address of the host, for its fleet
 */
record ListenAddress(String host, int port, boolean widened) {
    private static final Pattern FORM = Pattern.compile("(\\[[0-9a-fA-F:.]+]|[A-Za-z0-9.-]+):(\\d{1,5})");

    static ListenAddress of(Settings settings) {
        var parts = FORM.matcher(settings.server().listen());
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65_535) {
            throw settings.refuse("listen", "an address and a port, such as 127.0.0.1:7480");
        }
        return new ListenAddress(
                parts.group(1),
                Integer.parseInt(parts.group(2)),
                ListenScope.of(settings).widened());
    }

    /** The host that the socket is bound to, without brackets. */
    String bindHost() {
        if (widened) {
            return host.startsWith("[") ? "::" : "0.0.0.0";
        }
        return host.replaceAll("[\\[\\]]", "");
    }

    /** Whether only this machine can connect. A name that doesn't resolve can't be listened on at all. */
    boolean isLoopback() {
        try {
            return Stream.of(InetAddress.getAllByName(bindHost())).allMatch(InetAddress::isLoopbackAddress);
        } catch (UnknownHostException e) {
            return true;
        }
    }

    /** Quarkus would find the same fault, but report it with a stack trace. */
    void requireFree() {
        try (var _ = new ServerSocket(port, 1, InetAddress.getByName(bindHost()))) {
            // Binding was the test.
        } catch (IOException e) {
            throw new FirepitException(
                    BAD_SETTING,
                    "can't listen on %s:%d (%s); set FIREPIT_LISTEN to another address"
                            .formatted(host, port, e.getMessage()),
                    e);
        }
    }

    /** Where a client on this host reaches the server. */
    URI url(int boundPort) {
        boolean everywhere = host.equals("0.0.0.0") || host.equals("[::]");
        return URI.create("http://" + (everywhere ? "127.0.0.1" : host) + ":" + boundPort);
    }
}
