package dev.firepit.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.TenantTable;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.rule.RuleIndex;
import java.time.Instant;
import java.util.List;

/**
 * An owner of sandboxes, checkpoints, templates, secrets and keys.
 *
 * @param privateHosts the private hosts that its sandboxes' rules may allow, besides those that the settings open to
 *     all tenants
 */
public record Tenant(TenantId id, String name, Quota quota, RuleIndex privateHosts, Instant createdAt) {
    /** Lets nothing new start, and pauses nothing that runs. */
    private static final Quota DAMAGED_ROW_QUOTA = new Quota(0, 0, 0, null, null);

    /**
     * A tenant whose row is damaged still loads and keeps its keys and sandboxes, so that its quota can be set again.
     */
    static Tenant of(TenantTable.Row row) {
        return DamagedRows.readOrLog("tenant " + row.name(), () -> parse(row))
                .orElseGet(() -> new Tenant(
                        row.id(),
                        row.name(),
                        DAMAGED_ROW_QUOTA,
                        RuleIndex.parse("privateHosts", List.of()),
                        row.createdAt()));
    }

    private static Tenant parse(TenantTable.Row row) {
        return new Tenant(
                row.id(),
                row.name(),
                StoredJson.ofColumn(row.quotas(), Quota.class),
                RuleIndex.parse("privateHosts", List.of(StoredJson.ofColumn(row.privateHosts(), String[].class))),
                row.createdAt());
    }

    TenantTable.Row toRow() {
        return new TenantTable.Row(
                id,
                name,
                new String(StoredJson.bytes(quota), UTF_8),
                new String(StoredJson.bytes(privateHosts.texts()), UTF_8),
                createdAt);
    }
}
