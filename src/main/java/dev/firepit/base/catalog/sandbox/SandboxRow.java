package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.TenantId;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A row of {@code sandboxes}. */
public record SandboxRow(
        TenantId tenant,
        String id,
        Tenure tenure,
        Status status,
        SandboxSpec shape,
        Descent descent,
        Map<String, String> labels,
        @Nullable String policy,
        @Nullable String network,
        @Nullable String ingress,
        Instant createdAt,
        @Nullable Instant expiresAt,
        @Nullable Replay replay) {
    /**
     * Which host has it.
     *
     * @param epoch rises with each change of state; a write that names an earlier one fails
     * @param resumedFrom in a fleet, the last stored snapshot that it was suspended to
     */
    public record Tenure(String host, long epoch, @Nullable String resumedFrom) {}

    /** The columns that a change of state writes together. */
    public record Status(
            String state,
            @Nullable String machine,
            @Nullable String snapshot,
            @Nullable String failure,
            @Nullable String notice,
            @Nullable String resumeAs) {}

    /** Where it stands in its family. */
    public record Descent(
            String lineage,
            @Nullable String checkpoint,
            @Nullable String forkedFrom) {}

    /** What recognises a repeated create. */
    public record Replay(String idempotencyKey, String requestDigest) {}
}
