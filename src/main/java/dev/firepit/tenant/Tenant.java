package dev.firepit.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.catalog.DamagedRows;
import dev.firepit.catalog.TenantId;
import dev.firepit.catalog.TenantTable;
import dev.firepit.host.Json;
import dev.firepit.rule.Rules;
import java.time.Instant;
import java.util.List;

/**
 * An owner of sandboxes, checkpoints, templates, secrets and keys.
 *
 * @param privateHosts those that its sandboxes' rules may open, beside those that the settings open for all
 */
public record Tenant(TenantId id, String name, Quota quota, Rules privateHosts, Instant createdAt) {
    /** Lets nothing new start, and pauses nothing that runs. */
    private static final Quota OF_DAMAGED = new Quota(0, 0, 0, null, null);

    /** One whose row is damaged keeps its keys and sandboxes, so that its quotas can be set again. */
    static Tenant of(TenantTable.Row row) {
        return DamagedRows.readOrLog("tenant " + row.name(), () -> parse(row))
                .orElseGet(() -> new Tenant(
                        row.id(), row.name(), OF_DAMAGED, Rules.parse("privateHosts", List.of()), row.createdAt()));
    }

    private static Tenant parse(TenantTable.Row row) {
        return new Tenant(
                row.id(),
                row.name(),
                Json.ofColumn(row.quotas(), Quota.class),
                Rules.parse("privateHosts", List.of(Json.ofColumn(row.privateHosts(), String[].class))),
                row.createdAt());
    }

    TenantTable.Row toRow() {
        return new TenantTable.Row(
                id,
                name,
                new String(Json.bytes(quota), UTF_8),
                new String(Json.bytes(privateHosts.texts()), UTF_8),
                createdAt);
    }
}
