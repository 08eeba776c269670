package dev.firepit.ingress;

import dev.firepit.web.Domain;
import dev.firepit.web.Hop;
import dev.firepit.web.Origin;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import io.vertx.core.http.HttpServerRequest;
import java.util.Optional;
import java.util.function.Predicate;

/** The head of a request as a guest's server gets it. */
final class GuestRequest {
    private GuestRequest() {}

    static HttpRequest of(HttpServerRequest request, Optional<String> hostHeader, Predicate<String> isCredential) {
        var head = new DefaultHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(request.method().name()), Hop.target(request));
        HttpHeaders headers = head.headers();
        for (var header : request.headers()) {
            if (!header.getKey().startsWith(":") && !isCredential.test(header.getValue())) {
                headers.add(header.getKey(), header.getValue());
            }
        }
        Hop.HEADERS.forEach(headers::remove);
        PortDoor.TOKEN_HEADERS.forEach(headers::remove);
        headers.remove(Domain.ID_HEADER).remove(Domain.PORT_HEADER).remove(Origin.HEADER);
        if (headers.contains(HttpHeaderNames.COOKIE)) {
            // HTTP/2 may send each apart.
            headers.set("Cookie", String.join("; ", headers.getAll(HttpHeaderNames.COOKIE)));
        }
        String host = Hop.host(request);
        headers.set("Host", hostHeader.orElse(host)).set("X-Forwarded-Host", host);
        if (!headers.contains("X-Forwarded-Proto")) {
            headers.set("X-Forwarded-Proto", Origin.of(request).tls() ? "https" : "http");
        }
        if ("websocket".equalsIgnoreCase(request.getHeader(HttpHeaderNames.UPGRADE))) {
            headers.set("Connection", "Upgrade").set("Upgrade", "websocket");
        } else {
            headers.set("Connection", "close");
        }
        return head;
    }
}
