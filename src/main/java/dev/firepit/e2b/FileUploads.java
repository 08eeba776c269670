package dev.firepit.e2b;

import dev.firepit.build.Uploads;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.peer.Forwarding;
import dev.firepit.secret.Tokens;
import dev.firepit.web.Exchange;
import dev.firepit.web.Guard;
import dev.firepit.web.Origin;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;

/** The files of a build's COPY. Clients send them without the API key, so the URL itself is the permission. */
@Singleton
final class FileUploads {
    private static final String FOLDER = "/templates/uploads/";
    private static final Duration LIFETIME = Duration.ofHours(1);

    private final Uploads uploads;
    private final Tokens tokens;
    private final Guard guard;
    private final Forwarding forwarding;

    FileUploads(Uploads uploads, Tokens tokens, Guard guard, Forwarding forwarding) {
        this.forwarding = forwarding;
        this.uploads = uploads;
        this.tokens = tokens;
        this.guard = guard;
    }

    static String checked(String hash) {
        if (!hash.matches("[0-9a-f]{64}")) {
            throw FirepitException.invalid("filesHash", "must be a SHA-256 in lower-case hex");
        }
        return hash;
    }

    void offer(Exchange exchange, String hash) {
        HttpServerRequest request = exchange.request();
        boolean tls = Origin.of(request).tls() || "https".equals(request.getHeader("X-Forwarded-Proto"));
        String grant = checked(hash) + "-" + Instant.now().plus(LIFETIME).getEpochSecond() + "-" + exchange.tenant();
        String url = "%s://%s%s%s"
                .formatted(tls ? "https" : "http", request.authority(), FOLDER, tokens.of(Tokens.Use.UPLOAD, grant));
        Wire.send(
                exchange,
                201,
                Wire.object()
                        .put("present", uploads.renew(exchange.tenant(), hash))
                        .put("url", url));
    }

    static boolean claims(HttpServerRequest request) {
        return request.method().name().equals("PUT") && request.path().startsWith(FOLDER);
    }

    void receive(Exchange exchange) {
        String token = exchange.request().path().substring(FOLDER.length());
        String grant = Tokens.sandboxOf(token);
        String[] parts = grant.split("-", 3);
        if (!tokens.accepts(Tokens.Use.UPLOAD, grant, token)
                || Long.parseLong(parts[1]) < Instant.now().getEpochSecond()) {
            throw new FirepitException(
                    ErrorCode.UNAUTHORIZED, "the upload's URL is wrong or has expired; start the build again");
        }
        var tenant = new TenantId(parts[2]);
        if (forwarding.toBuilder(exchange, tenant)) {
            return;
        }
        if (!guard.admitToken(exchange, tenant, "upload")) {
            throw new FirepitException(ErrorCode.UNAUTHORIZED, "the upload's tenant has been deleted");
        }
        uploads.put(tenant, parts[0], exchange.upload());
        Wire.send(exchange, 200, Wire.object());
    }
}
