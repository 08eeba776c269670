package dev.firepit.http.ingress;

import static dev.firepit.base.error.ErrorCode.FORBIDDEN;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.preview.PreviewLinkService;
import dev.firepit.sandbox.preview.PreviewLinkService.Visit;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Lets browsers into private ports. It trades a preview link for a cookie, and admits the requests that carry one. */
@Singleton
final class PreviewGate {
    private static final String LINK_PREFIX = SandboxDomain.LINK_PARAMETER + "=";

    /** A browser sends several if it has used both HTTP and HTTPS, or if another sandbox's page has set one. */
    private static final int MAX_COOKIES = 8;

    private final SandboxDomain domain;
    private final PreviewLinkService links;

    PreviewGate(SandboxDomain domain, PreviewLinkService links) {
        this.domain = domain;
        this.links = links;
    }

    /** The token in the request's URL, if it is a preview link. Such a request must never reach the guest. */
    static Optional<String> linkIn(HttpServerRequest request) {
        return parameters(request)
                .filter(parameter -> parameter.startsWith(LINK_PREFIX))
                .map(parameter -> parameter.substring(LINK_PREFIX.length()))
                .findFirst();
    }

    /** Sets the cookie, and redirects to the same URL without the token. */
    void redeem(HttpExchange exchange, SandboxDomain.Target target, SandboxId id, String token) {
        if (!target.byHost()) {
            throw new FirepitException(FORBIDDEN, "A preview link works only at its own host name");
        }
        HttpServerRequest request = exchange.request();
        try (Visit visit = links.admit(token, id, target.port(), () -> {})) {
            exchange.response()
                    .putHeader("Location", withoutLink(request))
                    .putHeader("Set-Cookie", PreviewCookie.set(token, visit.expiresAt(), domain.isSecure(request)))
                    .putHeader("Cache-Control", "no-store");
            exchange.writer().send(307, "text/plain", new byte[0]);
        }
    }

    private static String withoutLink(HttpServerRequest request) {
        // A browser would read a path that begins with two slashes as the name of another host.
        String path = HttpRelay.target(request).split("\\?", -1)[0].replaceFirst("^[/\\\\]*", "/");
        List<String> rest = parameters(request)
                .filter(parameter -> !parameter.startsWith(LINK_PREFIX))
                .toList();
        return rest.isEmpty() ? path : path + "?" + String.join("&", rest);
    }

    private static Stream<String> parameters(HttpServerRequest request) {
        return Stream.ofNullable(request.query()).flatMap(query -> Stream.of(query.split("&", -1)));
    }

    /**
     * Admits a request to a private port by its cookie, or refuses it as {@code FORBIDDEN}. The request, or the
     * WebSocket that it becomes, is cut off when its link expires or is revoked.
     */
    void admit(HttpExchange exchange, SandboxDomain.Target target, SandboxId id) {
        HttpServerRequest request = exchange.request();
        List<String> tokens =
                target.byHost() ? PreviewCookie.tokens(request.headers().getAll("Cookie")) : List.of();
        if (!tokens.isEmpty() && !isVisitorsOwn(request, id)) {
            throw new FirepitException(FORBIDDEN, "A preview can't be used by another site's page; open it directly");
        }
        var refusal = new FirepitException(
                FORBIDDEN,
                "This port is private; open it with a preview link, or send the sandbox's token in "
                        + String.join(" or ", PortHandler.TOKEN_HEADERS));
        for (String token : tokens.reversed().stream().limit(MAX_COOKIES).toList()) {
            try {
                endWithLink(exchange, links.admit(token, id, target.port(), exchange::disconnect));
                return;
            } catch (FirepitException e) {
                if (e.code() != FORBIDDEN) {
                    throw e;
                }
                refusal = e;
            }
        }
        throw refusal;
    }

    private static void endWithLink(HttpExchange exchange, Visit visit) {
        Vertx vertx = exchange.eventLoop().owner();
        long millisLeft = Duration.between(Instant.now(), visit.expiresAt()).toMillis();
        long timer = vertx.setTimer(Math.max(1, millisLeft), _ -> exchange.disconnect());
        exchange.whenReleased(() -> {
            vertx.cancelTimer(timer);
            visit.close();
        });
    }

    /**
     * Whether the request is a navigation, or comes from one of this sandbox's own pages. All sandboxes share a domain,
     * so SameSite alone would let any of them use the cookie through the visitor's browser.
     */
    private boolean isVisitorsOwn(HttpServerRequest request, SandboxId id) {
        String site = request.getHeader("Sec-Fetch-Site");
        boolean navigates =
                request.method().name().equals("GET") && "document".equals(request.getHeader("Sec-Fetch-Dest"));
        if (navigates || "same-origin".equals(site) || "none".equals(site)) {
            return true;
        }
        // A browser sends an Origin with every WebSocket and every write, even where it sends no Sec-Fetch-Site.
        String origin = request.getHeader("Origin");
        return origin == null ? site == null : domain.isOriginOf(origin, id.value());
    }
}
