package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.TenantId;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A row of {@code sandboxes}. */
public record SandboxRow(
        TenantId tenant,
        String id,
        @Nullable String name,
        Ownership ownership,
        SandboxStatus status,
        SandboxSpec spec,
        Ancestry ancestry,
        Map<String, String> labels,
        @Nullable String policy,
        @Nullable String network,
        @Nullable String ingress,
        Instant createdAt,
        @Nullable Instant expiresAt,
        @Nullable IdempotentRequest request) {
    /**
     * Which host owns the sandbox.
     *
     * @param epoch rises with each change of status, so that a write from an outdated row fails
     * @param resumedFrom in a fleet, the last stored snapshot that it was suspended to
     */
    public record Ownership(
            String host, long epoch, @Nullable String resumedFrom) {}

    /** Where the sandbox came from: its lineage, its current checkpoint, and the sandbox that it was forked from. */
    public record Ancestry(
            String lineage,
            @Nullable String checkpoint,
            @Nullable String forkedFrom) {}

    /** Identifies the request that created the sandbox, so that a repeat of it creates no second one. */
    public record IdempotentRequest(String idempotencyKey, String requestDigest) {}

    /** Whether both rows hold the same lifecycle policy. */
    public boolean hasSamePolicy(SandboxRow other) {
        return Objects.equals(policy, other.policy);
    }
}
