package dev.firepit.egress.secret;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.firepit.base.host.StoredJson;
import dev.firepit.tenant.OutboundHttp.Call;
import dev.firepit.tenant.OutboundHttp.CallReply;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One way to get an access token: the request for it, and how to read the reply. */
sealed interface TokenGrant permits OAuthGrant, GitHubAppGrant {
    /** It is generous, because giving up on a reply may lose a rotated refresh token. */
    Duration TIMEOUT = Duration.ofSeconds(60);

    Duration DEFAULT_LIFETIME = Duration.ofHours(1);
    int MAX_TOKEN_LENGTH = 16 * 1024;

    /** How a renewal ended. Even a failure may bring a refresh token, which has then replaced the old one. */
    sealed interface Outcome {
        @Nullable
        String refreshToken();
    }

    record Issued(
            String accessToken, Duration lifetime, @Nullable String refreshToken) implements Outcome {
        @Override
        public String toString() {
            return "(hidden)";
        }
    }

    record NotIssued(
            String why,
            boolean needsAuthorization,
            @Nullable String refreshToken) implements Outcome {
        NotIssued(String why) {
            this(why, false, null);
        }

        @Override
        public String toString() {
            return why;
        }
    }

    Call request();

    Outcome read(CallReply reply);

    static Call post(URI url, Map<String, String> headers, String body, int maxReplyBytes) {
        return new Call("POST", url, headers, body, TIMEOUT, maxReplyBytes);
    }

    static JsonNode parse(CallReply reply) {
        try {
            return StoredJson.MAPPER.readTree(reply.body());
        } catch (JsonProcessingException e) {
            return MissingNode.getInstance();
        }
    }

    /** Returns the field's text if it could go in a header, or else null. */
    static @Nullable String token(JsonNode body, String field) {
        return token(body.path(field).textValue());
    }

    static @Nullable String token(@Nullable String text) {
        return text != null && text.length() <= MAX_TOKEN_LENGTH && text.matches("[!-~]([ -~]*[!-~])?") ? text : null;
    }

    /** Replaces a lifetime that is missing or makes no sense. If the guess is too long, a 401 corrects it. */
    static Duration lifetime(long seconds) {
        return seconds < 1 ? DEFAULT_LIFETIME : Duration.ofSeconds(Math.min(seconds, Integer.MAX_VALUE));
    }

    static String describeStatus(CallReply reply) {
        return "the token endpoint answered " + reply.status()
                + (reply.status() / 100 == 3 ? ", and redirects aren't followed" : "");
    }
}
