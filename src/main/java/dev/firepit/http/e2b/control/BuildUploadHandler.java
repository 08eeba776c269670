package dev.firepit.http.e2b.control;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.build.jobs.UploadService;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.RequestOrigin;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.E2bJson;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;

/**
 * Receives the files of a build's COPY step. Clients send them without the API key, so the signed URL is the
 * credential.
 */
@Singleton
final class BuildUploadHandler implements ProtocolHandler {
    private static final String FOLDER = "/templates/uploads/";
    private static final Duration LIFETIME = Duration.ofHours(1);

    private final UploadService uploads;
    private final SandboxTokens tokens;
    private final Authenticator authenticator;
    private final E2bControlApi controlPlane;

    BuildUploadHandler(
            UploadService uploads, SandboxTokens tokens, Authenticator authenticator, E2bControlApi controlPlane) {
        this.controlPlane = controlPlane;
        this.uploads = uploads;
        this.tokens = tokens;
        this.authenticator = authenticator;
    }

    static String checked(String hash) {
        if (!hash.matches("[0-9a-f]{64}")) {
            throw FirepitException.invalid("filesHash", "must be a SHA-256 in lower-case hex");
        }
        return hash;
    }

    /** A URL to which the files with this hash can be sent for an hour. */
    String signedUrl(HttpExchange exchange, String hash) {
        HttpServerRequest request = exchange.request();
        boolean tls = RequestOrigin.of(request).tls() || "https".equals(request.getHeader("X-Forwarded-Proto"));
        String grant = checked(hash) + "-" + Instant.now().plus(LIFETIME).getEpochSecond() + "-" + exchange.tenant();
        return "%s://%s%s%s"
                .formatted(
                        tls ? "https" : "http",
                        request.authority(),
                        FOLDER,
                        tokens.of(SandboxTokens.Use.UPLOAD, grant));
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return request.method().name().equals("PUT")
                && String.valueOf(request.path()).startsWith(FOLDER)
                && controlPlane.claims(request);
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        String token = exchange.request().path().substring(FOLDER.length());
        String grant = SandboxTokens.sandboxOf(token);
        String[] parts = grant.split("-", 3);
        if (!tokens.accepts(SandboxTokens.Use.UPLOAD, grant, token)
                || Long.parseLong(parts[1]) < Instant.now().getEpochSecond()) {
            throw new FirepitException(
                    ErrorCode.UNAUTHORIZED, "the upload's URL is wrong or has expired; start the build again");
        }
        var tenant = new TenantId(parts[2]);
        return new Dispatch(new TargetHost.Builder(tenant), () -> receive(exchange, tenant, parts[0]));
    }

    private void receive(HttpExchange exchange, TenantId tenant, String hash) {
        if (!authenticator.admitToken(exchange, tenant, "upload")) {
            throw new FirepitException(ErrorCode.UNAUTHORIZED, "the upload's tenant has been deleted");
        }
        uploads.put(tenant, hash, exchange.body().stream());
        E2bJson.send(exchange, 200, E2bJson.object());
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        E2bJson.sendError(exchange, failure.code().status(), failure);
    }
}
