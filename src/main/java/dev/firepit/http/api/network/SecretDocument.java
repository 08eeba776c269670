package dev.firepit.http.api.network;

import dev.firepit.egress.secret.AwsAccess;
import dev.firepit.egress.secret.GitHubApp;
import dev.firepit.egress.secret.OAuthClient;
import dev.firepit.egress.secret.RenewalStatus;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.SecretBinding;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A secret as the API shows it. */
@Schema(
        name = "Secret",
        description = "Never holds the value, a key or a token.",
        requiredProperties = {"name", "kind", "state", "hosts", "inUrl", "createdAt", "updatedAt"})
@RegisterForReflection
public record SecretDocument(
        String name,

        @Schema(description = "value, oauth, githubApp or aws; expect more.")
        String kind,

        @Schema(description = "ready, failing, needs_authorization or expired; expect more.")
        String state,

        @Schema(description = "Why the last renewal failed, if it did.") @Nullable
        String failure,

        List<String> hosts,
        @Nullable String basicUser,
        @Nullable String header,
        @Nullable String env,

        @Schema(description = "What guests hold in its place.") @Nullable
        String placeholder,

        boolean inUrl,
        @Nullable OAuthClient oauth,
        @Nullable GitHubApp githubApp,
        @Nullable AwsAccess aws,

        @Schema(description = "When the gateway last got a token for it.") @Nullable
        Instant renewedAt,

        @Nullable Instant tokenExpiresAt,

        @Schema(description = "When the gateway stops sending it.") @Nullable
        Instant expiresAt,

        Instant createdAt,
        Instant updatedAt) {
    static SecretDocument of(Secret.Summary secret) {
        SecretBinding binding = secret.binding();
        RenewalStatus renewal = secret.renewal();
        boolean renewed = renewal.renewedAt() != 0;
        return new SecretDocument(
                secret.name(),
                binding.kind().wireName(),
                secret.state().wireName(),
                renewal.failure(),
                binding.hosts(),
                binding.basicUser(),
                binding.header(),
                binding.env(),
                binding.env() == null && binding.kind() == SecretBinding.Kind.VALUE ? null : secret.placeholder(),
                binding.inUrl(),
                binding.oauth(),
                binding.githubApp(),
                binding.aws(),
                renewed ? Instant.ofEpochMilli(renewal.renewedAt()) : null,
                renewed ? Instant.ofEpochMilli(renewal.tokenExpiresAt()) : null,
                binding.expiry(),
                secret.createdAt(),
                secret.updatedAt());
    }
}
