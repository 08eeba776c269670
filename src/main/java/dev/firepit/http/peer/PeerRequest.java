package dev.firepit.http.peer;

import static dev.firepit.base.error.ErrorCode.HOST_UNREACHABLE;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.RequestOrigin;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.SocketAddress;
import java.util.HexFormat;

/** The head of a request as another host gets it. */
final class PeerRequest {
    /** One hop is normal, and each move of the sandbox during the call adds one. */
    private static final int MAX_HOPS = 3;

    private PeerRequest() {}

    static RequestOptions of(HttpServerRequest request, HostRow host, boolean asPart) {
        RequestOrigin origin = RequestOrigin.of(request);
        if (origin.hops() >= MAX_HOPS) {
            throw new FirepitException(
                    HOST_UNREACHABLE,
                    "the call was passed on %d times and found no host to serve it; try again, and if it lasts, see that no two hosts have one address"
                            .formatted(MAX_HOPS));
        }
        int port = host.facts().port();
        return new RequestOptions()
                .setServer(SocketAddress.inetSocketAddress(
                        port, host.facts().address().replace("[", "").replace("]", "")))
                .setHost(Certificates.PEER_NAME)
                .setPort(port)
                .setMethod(request.method())
                .setURI(inAscii(HttpRelay.target(request)))
                .setHeaders(headers(request).set(RequestOrigin.HEADER, origin.headerForNextHop(asPart)));
    }

    private static MultiMap headers(HttpServerRequest request) {
        MultiMap headers = HttpHeaders.headers();
        try {
            HttpRelay.copyHeaders(request.headers(), headers::add);
            return headers.set("Host", HttpRelay.host(request));
        } catch (IllegalArgumentException e) {
            throw new FirepitException(INVALID_REQUEST, "a header holds a control character", e);
        }
    }

    /** Netty reads each byte of a URL as a character, but would write that in UTF-8. */
    private static String inAscii(String target) {
        var ascii = new StringBuilder(target.length());
        for (int i = 0; i < target.length(); i++) {
            char unit = target.charAt(i);
            if (unit < 0x80) {
                ascii.append(unit);
            } else {
                ascii.append('%').append(HexFormat.of().toHexDigits((byte) unit));
            }
        }
        return ascii.toString();
    }
}
