package dev.firepit.ingress;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.web.Domain;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The head of a request as a guest's server gets it. */
final class GuestRequest {
    static final List<String> FOR_ONE_HOP = List.of(
            "connection",
            "keep-alive",
            "proxy-connection",
            "proxy-authorization",
            "transfer-encoding",
            "te",
            "upgrade",
            "http2-settings",
            "expect");

    private GuestRequest() {}

    static HttpRequest of(HttpServerRequest request, Optional<String> hostHeader, Predicate<String> isCredential) {
        String path = requireNonNullElse(request.path(), "");
        String target = (path.isEmpty() ? "/" : path) + (request.query() == null ? "" : "?" + request.query());
        if (target.chars().anyMatch(unit -> unit <= ' ')) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the URL holds a space or a control character");
        }
        var head = new DefaultHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(request.method().name()), target);
        HttpHeaders headers = head.headers();
        for (var header : request.headers()) {
            if (!header.getKey().startsWith(":") && !isCredential.test(header.getValue())) {
                headers.add(header.getKey(), header.getValue());
            }
        }
        FOR_ONE_HOP.forEach(headers::remove);
        PortDoor.TOKEN_HEADERS.forEach(headers::remove);
        headers.remove(Domain.ID_HEADER).remove(Domain.PORT_HEADER);
        if (headers.contains(HttpHeaderNames.COOKIE)) {
            // HTTP/2 may send each apart.
            headers.set("Cookie", String.join("; ", headers.getAll(HttpHeaderNames.COOKIE)));
        }
        String host =
                request.authority() == null ? "localhost" : request.authority().toString();
        headers.set("Host", hostHeader.orElse(host)).set("X-Forwarded-Host", host);
        if (!headers.contains("X-Forwarded-Proto")) {
            headers.set("X-Forwarded-Proto", request.isSSL() ? "https" : "http");
        }
        if ("websocket".equalsIgnoreCase(request.getHeader(HttpHeaderNames.UPGRADE))) {
            headers.set("Connection", "Upgrade").set("Upgrade", "websocket");
        } else {
            headers.set("Connection", "close");
        }
        return head;
    }
}
