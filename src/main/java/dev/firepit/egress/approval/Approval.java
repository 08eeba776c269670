package dev.firepit.egress.approval;

import dev.firepit.base.catalog.TenantId;
import java.time.Instant;

/** A sandbox's HTTP request that waits for a person to allow or deny it. */
public record Approval(
        String id, TenantId tenant, String sandbox, ShownRequest request, Instant createdAt, Instant expiresAt) {}
