package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;

/** The table {@code tenants}. */
@Singleton
public final class TenantTable {
    public record Row(TenantId id, String name, String quotas, String privateHosts, Instant createdAt) {}

    private static final List<String> OWNED = List.of("sandboxes", "checkpoints", "builds", "secrets");

    private final Catalog catalog;

    TenantTable(Catalog catalog) {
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
        catalog.write(new Insert("tenants")
                .set("id", row.id)
                .set("name", row.name)
                .set("quotas", row.quotas)
                .set("private_hosts", row.privateHosts)
                .set("last_event", 0)
                .set("created_at", Columns.millis(row.createdAt))
                .statement());
    }

    public void update(Row row) {
        catalog.write(Statement.of(
                "UPDATE tenants SET quotas = ?, private_hosts = ? WHERE id = ?", row.quotas, row.privateHosts, row.id));
    }

    /** The kinds of record that keep it from being deleted. */
    public List<String> kindsOwnedBy(TenantId id) {
        return OWNED.stream()
                .filter(table -> !catalog.query(
                                Statement.of("SELECT 1 FROM " + table + " WHERE tenant = ? LIMIT 1", id), _ -> true)
                        .isEmpty())
                .toList();
    }

    /** Its keys and events go with it, and its build cache at the next sweep. */
    public void delete(TenantId id) {
        catalog.write(List.of(
                Statement.of("UPDATE build_steps SET used_at = 0 WHERE tenant = ?", id),
                Statement.of("DELETE FROM tenants WHERE id = ?", id)));
    }
}
