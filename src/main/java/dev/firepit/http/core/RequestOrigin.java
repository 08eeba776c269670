package dev.firepit.http.core;

import static java.util.Objects.requireNonNullElse;

import io.vertx.core.http.HttpServerRequest;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How a request reached the first host that saw it. The header that carries this is trusted only from a verified peer.
 *
 * @param address the client's
 * @param port the port that the client connected to
 * @param hops how many hosts have forwarded it
 * @param part whether the first host is gathering several hosts' answers, so that this host answers only for its own
 * sandboxes
 */
public record RequestOrigin(String address, int port, boolean tls, int hops, boolean part) {
    public static final String HEADER = "Firepit-Via";

    /** A newer host may add fields at the end. */
    private static final Pattern HEADER_FORMAT =
            Pattern.compile("for=([^;]+);port=(\\d{1,5});tls=(true|false);hops=(\\d{1,2});part=(true|false)(;.*)?");

    public static RequestOrigin of(HttpServerRequest request) {
        if (ConnectionLimiter.isPeer(request)) {
            Matcher via = HEADER_FORMAT.matcher(requireNonNullElse(request.getHeader(HEADER), ""));
            if (via.matches()) {
                return new RequestOrigin(
                        via.group(1),
                        Integer.parseInt(via.group(2)),
                        Boolean.parseBoolean(via.group(3)),
                        Integer.parseInt(via.group(4)),
                        Boolean.parseBoolean(via.group(5)));
            }
        }
        return new RequestOrigin(
                request.remoteAddress().hostAddress(), request.localAddress().port(), request.isSSL(), 0, false);
    }

    /** The header's value for the next host. */
    public String headerForNextHop(boolean asPart) {
        return "for=" + address + ";port=" + port + ";tls=" + tls + ";hops=" + (hops + 1) + ";part=" + asPart;
    }
}
