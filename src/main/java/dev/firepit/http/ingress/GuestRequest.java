package dev.firepit.http.ingress;

import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.RequestOrigin;
import dev.firepit.http.core.SandboxDomain;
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
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(request.method().name()), HttpRelay.target(request));
        HttpHeaders headers = head.headers();
        HttpRelay.copyHeaders(request.headers(), (name, value) -> {
            if (!isCredential.test(value)) {
                headers.add(name, value);
            }
        });
        PortHandler.TOKEN_HEADERS.forEach(headers::remove);
        headers.remove(SandboxDomain.ID_HEADER)
                .remove(SandboxDomain.PORT_HEADER)
                .remove(RequestOrigin.HEADER);
        String cookies = PreviewCookie.others(headers.getAll(HttpHeaderNames.COOKIE));
        headers.remove(HttpHeaderNames.COOKIE);
        if (!cookies.isEmpty()) {
            headers.set("Cookie", cookies);
        }
        if (headers.get(HttpHeaderNames.REFERER, "").contains(SandboxDomain.LINK_PARAMETER + "=")) {
            // A browser sends this after it has shown a refusal at a link's own URL.
            headers.remove(HttpHeaderNames.REFERER);
        }
        String host = HttpRelay.host(request);
        headers.set("Host", hostHeader.orElse(host)).set("X-Forwarded-Host", host);
        if (!headers.contains("X-Forwarded-Proto")) {
            headers.set("X-Forwarded-Proto", RequestOrigin.of(request).tls() ? "https" : "http");
        }
        if (HttpRelay.asksForWebSocket(request)) {
            headers.set("Connection", "Upgrade").set("Upgrade", "websocket");
        } else {
            headers.set("Connection", "close");
        }
        return head;
    }
}
