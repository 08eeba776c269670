package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.tenant.OutboundHttp.Call;
import dev.firepit.tenant.OutboundHttp.CallReply;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** The refresh token and client credentials grants of OAuth 2.0 (RFC 6749, sections 6 and 4.4). */
record OAuthGrant(Secret secret, OAuthClient client) implements TokenGrant {
    private static final int MAX_REPLY_BYTES = 128 << 10;

    /** The standard's code for a refresh token that has expired or was revoked, and GitHub's. */
    private static final Set<String> DEAD_GRANT_CODES = Set.of("invalid_grant", "bad_refresh_token");

    @Override
    public Call request() {
        var headers = new HashMap<>(
                Map.of("Content-Type", "application/x-www-form-urlencoded", "Accept", "application/json"));
        var form = new LinkedHashMap<String, String>();
        form.put("grant_type", client.grantType());
        if (client.usesRefreshToken()) {
            form.put("refresh_token", requireNonNull(secret.refreshToken()));
        }
        if (!client.scopes().isEmpty()) {
            form.put("scope", String.join(" ", client.scopes()));
        }
        String clientSecret = secret.value().clientSecret();
        if (clientSecret != null && client.clientAuth().equals(OAuthClient.BASIC)) {
            String login = encode(client.clientId()) + ":" + encode(clientSecret);
            headers.put("Authorization", "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8)));
        } else {
            form.put("client_id", client.clientId());
            if (clientSecret != null) {
                form.put("client_secret", clientSecret);
            }
        }
        form.putAll(client.parameters());
        String body = form.entrySet().stream()
                .map(field -> field.getKey() + "=" + encode(field.getValue()))
                .collect(joining("&"));
        return TokenGrant.post(requireNonNull(secret.tokenEndpoint()).url(), headers, body, MAX_REPLY_BYTES);
    }

    /** Leaves a tilde as it is, because some providers' secrets have one, and not all of them decode a login. */
    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("%7E", "~");
    }

    @Override
    public Outcome read(CallReply reply) {
        JsonNode body = TokenGrant.parse(reply);
        boolean succeeded = reply.status() / 100 == 2;
        String accessToken = succeeded ? TokenGrant.token(body, "access_token") : null;
        String refreshToken = succeeded && client.usesRefreshToken() ? TokenGrant.token(body, "refresh_token") : null;
        if (accessToken != null) {
            return new Issued(
                    accessToken, TokenGrant.lifetime(body.path("expires_in").asLong()), refreshToken);
        }
        // Only the code is repeated. Some providers quote the refresh token in the description.
        String code = body.path("error").asText();
        boolean showsCode =
                code.matches("[a-z_]{1,40}") && secret.encodings().stream().noneMatch(code::contains);
        String detail = showsCode ? " with the error " + code : succeeded ? " without a usable access_token" : "";
        boolean dead = client.usesRefreshToken() && reply.status() < 500 && DEAD_GRANT_CODES.contains(code);
        return new NotIssued(TokenGrant.describeStatus(reply) + detail, dead, refreshToken);
    }
}
