package dev.firepit.http.core;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import io.vertx.core.Future;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.NetSocket;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * The steps of relaying a request in HTTP/1.1 that are the same for a guest's server and for another host. The two
 * differ in how they move the bytes: a guest is reached by a blocking stream through its agent, and a host by a pooled
 * connection.
 */
public final class HttpRelay {
    /** How long what a client sent before it closed its WebSocket may take to be delivered. */
    public static final Duration CLOSE_GRACE = Duration.ofSeconds(10);

    /** These headers concern one connection, and aren't relayed. */
    private static final List<String> HOP_BY_HOP = List.of(
            "connection",
            "keep-alive",
            "proxy-connection",
            "proxy-authorization",
            "transfer-encoding",
            "te",
            "upgrade",
            "http2-settings",
            "expect");

    private HttpRelay() {}

    /** Gives {@code target} each header that is relayed, which leaves out HTTP/2's pseudo-headers too. */
    public static void copyHeaders(Iterable<Map.Entry<String, String>> source, BiConsumer<String, String> target) {
        for (var header : source) {
            String name = header.getKey();
            if (!name.startsWith(":") && !HOP_BY_HOP.contains(name.toLowerCase(Locale.ROOT))) {
                target.accept(name, header.getValue());
            }
        }
    }

    public static boolean asksForWebSocket(HttpServerRequest request) {
        return "websocket".equalsIgnoreCase(request.getHeader("Upgrade"));
    }

    /** Whether a response with this status ends with its head, whatever its headers say. */
    public static boolean hasNoResponseBody(HttpServerRequest request, int status) {
        return request.method().name().equals("HEAD") || status == 204 || status == 304;
    }

    /** Confirms a WebSocket upgrade to the client, and gives its connection as raw bytes. Call it on the event loop. */
    public static Future<NetSocket> switchProtocols(HttpExchange exchange) {
        exchange.response().putHeader("Connection", "Upgrade").putHeader("Upgrade", "websocket");
        return exchange.request().resume().toNetSocket();
    }

    /** The path and query. HTTP/2 lets through what would end a request's first line. */
    public static String target(HttpServerRequest request) {
        String path = requireNonNullElse(request.path(), "");
        String target = (path.isEmpty() ? "/" : path) + (request.query() == null ? "" : "?" + request.query());
        if (target.chars().anyMatch(unit -> unit <= ' ')) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the URL holds a space or a control character");
        }
        return target;
    }

    public static String host(HttpServerRequest request) {
        return request.authority() == null ? "localhost" : request.authority().toString();
    }
}
