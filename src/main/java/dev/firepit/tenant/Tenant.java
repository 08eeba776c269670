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
 * @param privateHosts those that its sandboxes' rules may open, beside those that the settings open for all
 */
public record Tenant(TenantId id, String name, Quota quota, RuleIndex privateHosts, Instant createdAt) {
    /** Lets nothing new start, and pauses nothing that runs. */
    private static final Quota OF_DAMAGED = new Quota(0, 0, 0, null, null);

    /** One whose row is damaged keeps its keys and sandboxes, so that its quotas can be set again. */
    static Tenant of(TenantTable.Row row) {
        return DamagedRows.readOrLog("tenant " + row.name(), () -> parse(row))
                .orElseGet(() -> new Tenant(
                        row.id(), row.name(), OF_DAMAGED, RuleIndex.parse("privateHosts", List.of()), row.createdAt()));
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
