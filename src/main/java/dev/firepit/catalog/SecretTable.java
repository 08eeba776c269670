package dev.firepit.catalog;

import static dev.firepit.catalog.Catalog.TENANT;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** The table {@code secrets}. */
@Singleton
public final class SecretTable {
    public record Row(
            String name,
            String binding,
            String placeholder,
            String sealedValue,
            int version,
            Map<String, String> labels,
            Instant createdAt,
            Instant updatedAt) {}

    private final Catalog catalog;

    SecretTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public static String tenant() {
        return TENANT;
    }

    public List<Row> all() {
        return catalog.query(
                Statement.of("SELECT * FROM secrets WHERE tenant = ?", TENANT),
                row -> new Row(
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
        catalog.write(List.of(
                deletion(row.name()),
                new Insert("secrets")
                        .set("tenant", TENANT)
                        .set("name", row.name())
                        .set("binding", row.binding())
                        .set("placeholder", row.placeholder())
                        .set("sealed_value", row.sealedValue())
                        .set("version", row.version())
                        .set("labels", Columns.json(row.labels()))
                        .set("created_at", Columns.millis(row.createdAt()))
                        .set("updated_at", Columns.millis(row.updatedAt()))
                        .statement()));
    }

    public void delete(String name) {
        catalog.write(deletion(name));
    }

    private static Statement deletion(String name) {
        return Statement.of("DELETE FROM secrets WHERE tenant = ? AND name = ?", TENANT, name);
    }
}
