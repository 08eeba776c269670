package dev.firepit.http.api.tenant;

import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.sandbox.MountDocument;
import dev.firepit.tenant.ApiKey;
import dev.firepit.tenant.Scope;
import dev.firepit.volume.MountRequest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** An API key as the API shows it. */
@Schema(
        name = "Key",
        requiredProperties = {"id", "name", "scope", "state", "createdAt"})
@RegisterForReflection
public record KeyDocument(
        String id,
        String name,
        @Schema(description = "admin, use, read or agent.") String scope,

        @Schema(description = "Of an agent's key: what its sandboxes get.") @Nullable
        NetworkDocument network,

        @Schema(description = "active, expired or revoked.") String state,

        @Schema(description = "The key itself, in the reply that makes it and never again.") @Nullable
        String key,

        @Schema(description = "Its last four characters.") @Nullable
        String ending,

        Instant createdAt,
        @Nullable Instant expiresAt,
        @Nullable Instant revokedAt,

        @Schema(description = "Of an agent's key: what its sandboxes mount.") @Nullable
        List<MountDocument> volumes) {
    static KeyDocument of(ApiKey key, @Nullable String value, NetworkPolicyService egress, List<MountRequest> volumes) {
        NetworkPolicy network = egress.withoutRevoked(key.tenant(), NetworkPolicy.ofColumn(key.network()));
        String lapsed = key.revokedAt() != null ? "revoked" : "expired";
        return new KeyDocument(
                key.id(),
                key.name(),
                key.scope().wireName(),
                key.scope() == Scope.AGENT ? NetworkDocument.of(network) : null,
                key.invalidReason().isPresent() ? lapsed : "active",
                value,
                key.ending().isEmpty() ? null : key.ending(),
                key.createdAt(),
                key.expiresAt(),
                key.revokedAt(),
                volumes.isEmpty()
                        ? null
                        : volumes.stream().map(MountDocument::of).toList());
    }
}
