package dev.firepit.base.catalog.tenant;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** The table {@code tenants}. */
@Singleton
public final class TenantTable {
    public record Row(TenantId id, String name, String quotas, String privateHosts, Instant createdAt) {}

    private static final List<String> OWNED = List.of("sandboxes", "checkpoints", "builds", "secrets", "volumes");

    private final Catalog catalog;
    private final ChangeNotifier changes;

    public TenantTable(Catalog catalog, ChangeNotifier changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    public List<Row> all() {
        return catalog.query(
                Statement.of("SELECT * FROM tenants"),
                row -> new Row(
                        new TenantId(row.getString("id")),
                        row.getString("name"),
                        row.getString("quotas"),
                        row.getString("private_hosts"),
                        Instant.ofEpochMilli(row.getLong("created_at"))));
    }

    public void insert(Row row) {
        changes.write(
                ChangeNotifier.Topic.ACCESS,
                new Insert("tenants")
                        .set("id", row.id)
                        .set("name", row.name)
                        .set("quotas", row.quotas)
                        .set("private_hosts", row.privateHosts)
                        .set("last_event", 0)
                        .set("creates_due", 0)
                        .set("created_at", Columns.millis(row.createdAt))
                        .statement());
    }

    public void update(Row row) {
        changes.write(
                ChangeNotifier.Topic.ACCESS,
                Statement.of(
                        "UPDATE tenants SET creates_due = CASE WHEN quotas = ? THEN creates_due ELSE 0 END, quotas = ?, private_hosts = ? WHERE id = ?",
                        row.quotas,
                        row.quotas,
                        row.privateHosts,
                        row.id));
    }

    /** Returns the kinds of record that the tenant still owns, which prevent its deletion. */
    public List<String> kindsOwnedBy(TenantId id) {
        return OWNED.stream()
                .filter(table -> !catalog.query(
                                Statement.of("SELECT 1 FROM " + table + " WHERE tenant = ? LIMIT 1", id), _ -> true)
                        .isEmpty())
                .toList();
    }

    /** Deletes a tenant with its keys and events. Its build cache is deleted by the next sweep. */
    public void delete(TenantId id) {
        changes.write(
                ChangeNotifier.Topic.ACCESS,
                List.of(
                        Statement.of("UPDATE build_steps SET used_at = 0 WHERE tenant = ?", id),
                        Statement.of("DELETE FROM tenants WHERE id = ?", id)));
    }

    /**
     * Applies the tenant's rate limit on creates. It takes {@code cost} from an allowance that refills completely in
     * {@code window}, and returns zero. If too little is left, it takes nothing and returns how long to wait.
     */
    public Duration spendCreates(TenantId id, Duration cost, Duration window) {
        long now = System.currentTimeMillis();
        long latest = now + window.minus(cost).toMillis();
        if (catalog.write(Statement.of(
                "UPDATE tenants SET creates_due = CASE WHEN creates_due > ? THEN creates_due ELSE ? END + ? WHERE id = ? AND creates_due <= ?",
                now,
                now,
                cost.toMillis(),
                id,
                latest))) {
            return Duration.ZERO;
        }
        long due = catalog.query(
                        Statement.of("SELECT MAX(creates_due) FROM tenants WHERE id = ?", id), row -> row.getLong(1))
                .getFirst();
        return Duration.ofMillis(Math.max(1, due - latest));
    }
}
