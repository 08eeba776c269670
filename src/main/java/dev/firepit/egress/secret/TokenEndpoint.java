package dev.firepit.egress.secret;

import dev.firepit.base.host.StoredJson;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;

/**
 * The URL at which a secret's token is renewed. A guest's own POST to it never leaves the host: the gateway answers it
 * with placeholders. It counts as a credential for that host so that the gateway reads the requests to it.
 */
public final class TokenEndpoint implements Credential {
    private static final Duration CLAIMED_LIFETIME = Duration.ofHours(1);

    /** A reply in JSON. */
    public record TokenAnswer(int status, String body) {}

    private final Secret.Summary secret;
    private final URI url;
    private final HostName host;

    TokenEndpoint(Secret.Summary secret, String url) {
        this.secret = secret;
        this.url = URI.create(url);
        host = HostName.parse(this.url.getHost()).orElseThrow();
    }

    URI url() {
        return url;
    }

    @Override
    public String name() {
        return secret.name();
    }

    @Override
    public boolean isBoundTo(ConnectionAttempt attempt) {
        int port = url.getPort() < 0 ? 443 : url.getPort();
        if (!attempt.host().equals(host) || (attempt.port() != 0 && attempt.port() != port)) {
            return false;
        }
        return attempt.path() == null
                || (attempt.methods().getFirst().equals("POST")
                        && attempt.path().text().equals(url.getRawPath().isEmpty() ? "/" : url.getRawPath()));
    }

    /** Whether the body of a guest's renewal holds this secret's placeholder. */
    public boolean isNamedIn(String body) {
        return body.contains(secret.placeholder());
    }

    /** What the provider would answer, with the placeholder for each token. */
    public TokenAnswer answerForGuest() {
        var body = StoredJson.MAPPER.createObjectNode();
        OAuthClient client = secret.binding().oauth();
        if (client == null) {
            Instant expiry = Instant.now().plus(CLAIMED_LIFETIME).truncatedTo(ChronoUnit.SECONDS);
            body.put("token", secret.placeholder()).put("expires_at", expiry.toString());
            return new TokenAnswer(201, body.toString());
        }
        body.put("access_token", secret.placeholder())
                .put("token_type", "Bearer")
                .put("expires_in", CLAIMED_LIFETIME.toSeconds());
        if (client.usesRefreshToken()) {
            body.put("refresh_token", secret.placeholder());
        }
        if (!client.scopes().isEmpty()) {
            body.put("scope", String.join(" ", client.scopes()));
        }
        return new TokenAnswer(200, body.toString());
    }

    @Override
    public List<Secret> secrets() {
        return List.of();
    }

    @Override
    public Map.Entry<String, String> header(ConnectionAttempt attempt) {
        throw new IllegalStateException("a request to a token endpoint is never forwarded");
    }

    @Override
    public List<String> encodings() {
        return List.of();
    }
}
