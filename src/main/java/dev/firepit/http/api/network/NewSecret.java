package dev.firepit.http.api.network;

import static dev.firepit.http.api.request.FieldChecks.required;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.secret.AwsAccess;
import dev.firepit.egress.secret.GitHubApp;
import dev.firepit.egress.secret.OAuthClient;
import dev.firepit.egress.secret.SecretBinding;
import dev.firepit.egress.secret.SecretValue;
import dev.firepit.http.api.request.RequestDocument;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The body that creates or replaces a secret. */
@Schema(
        description = "It needs one of value, oauth, githubApp and aws. With none of basicUser, header and env, it is"
                + " sent as a bearer token.")
@RegisterForReflection
public record NewSecret(
        @Schema(writeOnly = true) @Nullable String value,
        @Nullable NewOAuthClient oauth,
        @Nullable NewGitHubApp githubApp,
        @Nullable NewAwsKey aws,

        @Schema(required = true, description = "Rules for the requests that carry it.") @Nullable
        List<String> hosts,

        @Schema(description = "Send it as this user's password.") @Nullable
        String basicUser,

        @Schema(description = "Set this header.", examples = "X-Api-Key: {secret}") @Nullable
        String header,

        @Schema(description = "Give guests a placeholder in this variable, and swap it in headers.") @Nullable
        String env,

        @Schema(description = "Swap the placeholder in the path and query too.") @Nullable
        Boolean inUrl,

        @Schema(format = "date-time", description = "When the gateway stops sending it. Default: never.") @Nullable
        String expiresAt)
        implements RequestDocument {
    private static final int MAX_YEAR = 9999;

    @Schema(description = "With a refreshToken it uses that grant, and otherwise client credentials.")
    @RegisterForReflection
    public record NewOAuthClient(
            @Schema(required = true) @Nullable String tokenUrl,
            @Schema(required = true) @Nullable String clientId,
            @Schema(writeOnly = true) @Nullable String clientSecret,
            @Schema(writeOnly = true) @Nullable String refreshToken,
            @Nullable List<String> scopes,

            @Schema(
                    enumeration = {"basic", "post"},
                    description = "Where the client secret goes: in HTTP Basic, the default, or in the form.")
            @Nullable
            String clientAuth,

            @Schema(description = "Further fields of the form, such as audience. They aren't kept secret.") @Nullable
            Map<String, String> parameters) {
        OAuthClient toSettings() {
            return new OAuthClient(
                    required("oauth.tokenUrl", tokenUrl),
                    required("oauth.clientId", clientId),
                    refreshToken == null ? OAuthClient.CLIENT_CREDENTIALS : OAuthClient.REFRESH_TOKEN,
                    requireNonNullElse(clientAuth, OAuthClient.BASIC),
                    requireNonNullElse(scopes, List.of()),
                    requireNonNullElse(parameters, Map.of()));
        }
    }

    @RegisterForReflection
    public record NewGitHubApp(
            @Schema(required = true, description = "The app's id or its client id.") @Nullable
            String appId,

            @Schema(required = true) @Nullable String installationId,

            @Schema(required = true, writeOnly = true, description = "In PEM.") @Nullable
            String privateKey,

            @Schema(required = true, description = "The names, without their owner, to narrow tokens to.") @Nullable
            List<String> repositories,

            @Schema(description = "Such as contents: write. Default: all that the installation has.") @Nullable
            Map<String, String> permissions,

            @Schema(description = "Default: " + GitHubApp.DEFAULT_API_URL) @Nullable
            String apiUrl) {
        GitHubApp toSettings() {
            return new GitHubApp(
                    requireNonNullElse(apiUrl, GitHubApp.DEFAULT_API_URL),
                    required("githubApp.appId", appId),
                    required("githubApp.installationId", installationId),
                    required("githubApp.repositories", repositories),
                    requireNonNullElse(permissions, Map.of()));
        }
    }

    @RegisterForReflection
    public record NewAwsKey(
            @Schema(required = true) @Nullable String accessKeyId,

            @Schema(required = true, writeOnly = true) @Nullable
            String secretAccessKey,

            @Schema(writeOnly = true) @Nullable String sessionToken,

            @Schema(required = true, description = "The signing names of the services, such as s3.") @Nullable
            List<String> services,

            @Schema(description = "Let services name sts and iam, which hand out real credentials.") @Nullable
            Boolean allowCredentialServices) {
        AwsAccess toSettings() {
            return new AwsAccess(
                    required("aws.accessKeyId", accessKeyId),
                    required("aws.services", services),
                    requireNonNullElse(allowCredentialServices, false));
        }
    }

    public static NewSecret bearer(String value, List<String> hosts) {
        return new NewSecret(value, null, null, null, hosts, null, null, null, null, null);
    }

    SecretBinding toBinding() {
        List<String> rules = required("hosts", hosts);
        if (rules.isEmpty()) {
            throw FirepitException.invalid("hosts", "is empty; name the hosts that may get the secret");
        }
        if (Stream.of(value, oauth, githubApp, aws).filter(Objects::nonNull).count() != 1) {
            throw FirepitException.invalid("value", "give exactly one of value, oauth, githubApp and aws");
        }
        Instant expiry = parseExpiry(expiresAt);
        return new SecretBinding(
                rules,
                basicUser,
                header,
                env,
                requireNonNullElse(inUrl, false),
                expiry == null ? null : expiry.toEpochMilli(),
                oauth == null ? null : oauth.toSettings(),
                githubApp == null ? null : githubApp.toSettings(),
                aws == null ? null : aws.toSettings());
    }

    SecretValue toValue() {
        if (oauth != null) {
            return SecretValue.oauth(oauth.clientSecret, oauth.refreshToken);
        }
        if (githubApp != null) {
            return SecretValue.githubApp(required("githubApp.privateKey", githubApp.privateKey));
        }
        if (aws != null) {
            return SecretValue.aws(required("aws.secretAccessKey", aws.secretAccessKey), aws.sessionToken);
        }
        return SecretValue.fixed(required("value", value));
    }

    static @Nullable Instant parseExpiry(@Nullable String text) {
        if (text == null) {
            return null;
        }
        try {
            OffsetDateTime time = OffsetDateTime.parse(text);
            if (Math.abs(time.getYear()) <= MAX_YEAR) {
                return time.toInstant();
            }
        } catch (DateTimeParseException e) {
            // A malformed time gets the same error as one that is out of range.
        }
        throw FirepitException.invalid("expiresAt", "must be a time with its zone, such as 2030-01-31T12:00:00Z");
    }
}
