package dev.firepit.egress.secret;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.auth0.jwt.JWT;
import com.auth0.jwt.algorithms.Algorithm;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.tenant.OutboundHttp.Call;
import dev.firepit.tenant.OutboundHttp.CallReply;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Trades a JWT that the app's private key has signed for an installation token, narrowed as the secret says. */
record GitHubAppGrant(Secret secret, GitHubApp app) implements TokenGrant {
    /** GitHub's reply describes each of the token's repositories, in about 6 KiB apiece. */
    private static final int MAX_REPLY_BYTES = 4 << 20;

    /** The rest of the reply is skipped, since a tree of it could take many times its size in memory. */
    @RegisterForReflection
    @JsonIgnoreProperties(ignoreUnknown = true)
    record TokenReply(
            @Nullable String token,
            @JsonProperty("expires_at") @Nullable String expiresAt) {}

    /** GitHub refuses a JWT from its future, or one that lasts over ten minutes. Both margins allow for clock drift. */
    private static final Duration BACKDATING = Duration.ofMinutes(1);

    private static final Duration JWT_LIFETIME = Duration.ofMinutes(5);

    @Override
    public Call request() {
        var body = StoredJson.MAPPER.createObjectNode();
        app.repositories().forEach(body.putArray("repositories")::add);
        if (!app.permissions().isEmpty()) {
            app.permissions().forEach(body.putObject("permissions")::put);
        }
        var headers = Map.of(
                "Authorization", "Bearer " + signJwt(),
                "Accept", "application/vnd.github+json",
                "Content-Type", "application/json");
        return TokenGrant.post(requireNonNull(secret.tokenEndpoint()).url(), headers, body.toString(), MAX_REPLY_BYTES);
    }

    private String signJwt() {
        Instant now = Instant.now();
        try {
            return JWT.create()
                    .withIssuer(app.appId())
                    .withIssuedAt(now.minus(BACKDATING))
                    .withExpiresAt(now.plus(JWT_LIFETIME))
                    .sign(Algorithm.RSA256(
                            RsaKeys.parse(requireNonNull(secret.value().privateKey()))));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("the key was checked when it was stored", e);
        }
    }

    @Override
    public Outcome read(CallReply reply) {
        TokenReply body = parse(reply);
        String token = TokenGrant.token(body.token());
        if (reply.status() / 100 == 2 && token != null) {
            return new Issued(token, lifetime(requireNonNullElse(body.expiresAt(), "")), null);
        }
        return new NotIssued(TokenGrant.describeStatus(reply)
                + switch (reply.status()) {
                    case 200, 201 -> " without a usable token";
                    case 401 -> "; check the app's id and private key, and this host's clock";
                    case 403 -> "; the installation may be suspended, or the app over its rate limit";
                    case 404 -> "; check the installation's id, and the API's URL";
                    case 422 -> "; the installation lacks one of the repositories or permissions";
                    default -> "";
                });
    }

    private static TokenReply parse(CallReply reply) {
        var empty = new TokenReply(null, null);
        try {
            return requireNonNullElse(StoredJson.MAPPER.readValue(reply.body(), TokenReply.class), empty);
        } catch (JsonProcessingException e) {
            return empty;
        }
    }

    private static Duration lifetime(String expiresAt) {
        try {
            return TokenGrant.lifetime(
                    Instant.parse(expiresAt).getEpochSecond() - Instant.now().getEpochSecond());
        } catch (DateTimeParseException e) {
            return DEFAULT_LIFETIME;
        }
    }
}
