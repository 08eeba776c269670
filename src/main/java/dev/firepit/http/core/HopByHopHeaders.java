package dev.firepit.http.core;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;

/** What holds for any request that is sent on in HTTP/1.1, to a guest or to another host. */
public final class HopByHopHeaders {
    /** These concern one connection, and aren't sent on. */
    public static final List<String> HEADERS = List.of(
            "connection",
            "keep-alive",
            "proxy-connection",
            "proxy-authorization",
            "transfer-encoding",
            "te",
            "upgrade",
            "http2-settings",
            "expect");

    private HopByHopHeaders() {}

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
