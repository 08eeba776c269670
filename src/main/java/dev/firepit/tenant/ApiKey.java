package dev.firepit.tenant;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.KeyTable;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An API key's metadata, without its value.
 *
 * @param ending the value's last characters, by which its holder can tell it from others
 * @param network the policy of the sandboxes that it creates over MCP, as the catalog stores it
 */
public record ApiKey(
        String id,
        TenantId tenant,
        String name,
        Scope scope,
        String ending,
        @Nullable String network,
        Instant createdAt,
        @Nullable Instant expiresAt,
        @Nullable Instant revokedAt) {

    public static ApiKey of(KeyTable.Row row) {
        return new ApiKey(
                row.id(),
                row.tenant(),
                row.name(),
                Scope.parse(row.scope()),
                row.ending(),
                row.network(),
                row.createdAt(),
                row.expiresAt(),
                row.revokedAt());
    }

    /** Why it no longer works, in words that follow "the API key". */
    public Optional<String> invalidReason() {
        if (revokedAt != null) {
            return Optional.of("was revoked at " + revokedAt);
        }
        return Optional.ofNullable(expiresAt)
                .filter(time -> !time.isAfter(Instant.now()))
                .map(time -> "expired at " + time);
    }

    /** Whether it may manage tenants, and act for any. */
    public boolean isOperatorAdmin() {
        return scope == Scope.ADMIN && tenant.equals(TenantId.DEFAULT);
    }
}
