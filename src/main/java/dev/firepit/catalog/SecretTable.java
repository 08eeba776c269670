package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** The table {@code secrets}. */
@Singleton
public final class SecretTable {
    public record Row(
            TenantId tenant,
            String name,
            String binding,
            String placeholder,
            String sealedValue,
            int version,
            Map<String, String> labels,
            Instant createdAt,
            Instant updatedAt) {}

    private final Catalog catalog;
    private final Changes changes;

    SecretTable(Catalog catalog, Changes changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    public List<Row> all() {
        return catalog.query(
                Statement.of("SELECT * FROM secrets "),
                row -> new Row(
                        TenantId.read(row),
                        row.getString("name"),
                        row.getString("binding"),
                        row.getString("placeholder"),
                        row.getString("sealed_value"),
                        row.getInt("version"),
                        Columns.map(row, "labels"),
                        Instant.ofEpochMilli(row.getLong("created_at")),
                        Instant.ofEpochMilli(row.getLong("updated_at"))));
    }

    public void put(Row row) {
        changes.write(
                Changes.Topic.SECRETS,
                new Insert("secrets")
                        .set("tenant", row.tenant())
                        .set("name", row.name())
                        .set("binding", row.binding())
                        .set("placeholder", row.placeholder())
                        .set("sealed_value", row.sealedValue())
                        .set("version", row.version())
                        .set("labels", Columns.json(row.labels()))
                        .set("created_at", Columns.millis(row.createdAt()))
                        .set("updated_at", Columns.millis(row.updatedAt()))
                        .replacing("tenant", "name"));
    }

    public void delete(TenantId tenant, String name) {
        changes.write(
                Changes.Topic.SECRETS, Statement.of("DELETE FROM secrets WHERE tenant = ? AND name = ?", tenant, name));
    }
}
