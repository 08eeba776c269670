package dev.firepit.egress.secret;

import static dev.firepit.base.error.FirepitException.invalid;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The public settings of an OAuth 2.0 client.
 *
 * @param grantType {@link #REFRESH_TOKEN} or {@link #CLIENT_CREDENTIALS}
 * @param clientAuth where the client secret goes: {@code basic} for HTTP Basic, or {@code post} for the form
 * @param parameters further fields of the form, such as {@code audience}
 */
@RegisterForReflection
public record OAuthClient(
        String tokenUrl,
        String clientId,
        String grantType,
        String clientAuth,
        List<String> scopes,
        Map<String, String> parameters) {
    public static final String REFRESH_TOKEN = "refresh_token";
    public static final String CLIENT_CREDENTIALS = "client_credentials";
    public static final String BASIC = "basic";

    private static final int MAX_SCOPES = 100;
    private static final int MAX_PARAMETERS = 16;
    private static final Set<String> OWN_PARAMETERS =
            Set.of("grant_type", "client_id", "client_secret", "refresh_token", "scope");

    public OAuthClient {
        tokenUrl = tokenUrl.strip();
        clientId = SecretValue.checkLine("oauth.clientId", clientId);
        if (!clientAuth.equals(BASIC) && !clientAuth.equals("post")) {
            throw invalid("oauth.clientAuth", "must be basic or post");
        }
        if (scopes.size() > MAX_SCOPES || !scopes.stream().allMatch(scope -> scope.matches("[!#-\\[\\]-~]{1,512}"))) {
            throw invalid(
                    "oauth.scopes", "may have %d items, each one scope without spaces or quotes".formatted(MAX_SCOPES));
        }
        if (parameters.size() > MAX_PARAMETERS) {
            throw invalid("oauth.parameters", "may have %d at most".formatted(MAX_PARAMETERS));
        }
        parameters.forEach((name, value) -> {
            if (!name.matches("[A-Za-z0-9_.-]{1,64}") || OWN_PARAMETERS.contains(name)) {
                throw invalid("oauth.parameters", "has a name that is malformed, or that the gateway writes itself");
            }
            var _ = SecretValue.checkLine("oauth.parameters." + name, value);
        });
    }

    boolean usesRefreshToken() {
        return grantType.equals(REFRESH_TOKEN);
    }
}
