package dev.firepit.http.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.http.HttpServerRequest;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds a request's API key. */
public final class BearerToken {
    private static final String SCHEME = "Bearer ";
    /** A browser can't set headers on a WebSocket, so it sends the key in hex as a subprotocol. */
    private static final Pattern PROTOCOL = Pattern.compile("(?:^|[ ,])bearer\\.([0-9a-f]+)(?:$|[ ,])");

    private BearerToken() {}

    public static Optional<String> of(HttpServerRequest request) {
        return Optional.ofNullable(request.getHeader("Authorization"))
                .filter(header -> header.regionMatches(true, 0, SCHEME, 0, SCHEME.length()))
                .map(header -> header.substring(SCHEME.length()).strip())
                .or(() -> Optional.ofNullable(request.getHeader("Sec-WebSocket-Protocol"))
                        .flatMap(BearerToken::inProtocols));
    }

    /** The key in a list of WebSocket subprotocols. */
    public static Optional<String> inProtocols(String offered) {
        return Optional.of(PROTOCOL.matcher(offered))
                .filter(found -> found.find() && found.group(1).length() % 2 == 0)
                .map(found -> new String(HexFormat.of().parseHex(found.group(1)), UTF_8));
    }
}
