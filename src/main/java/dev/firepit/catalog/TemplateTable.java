package dev.firepit.catalog;

import static dev.firepit.catalog.Catalog.TENANT;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;

/** The table {@code template_snapshots}. */
@Singleton
public final class TemplateTable {
    public record Key(String template, String recipe, int cpus, int memoryMib, int diskMib) {
        private Statement bind(String sql) {
            return Statement.of(sql, TENANT, template, recipe, cpus, memoryMib, diskMib);
        }
    }

    private static final String BY_KEY = " FROM template_snapshots"
            + " WHERE tenant = ? AND template = ? AND recipe = ? AND cpus = ? AND memory_mib = ? AND disk_mib = ?";

    private final Catalog catalog;

    TemplateTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<String> snapshot(Key key) {
        return catalog.query(key.bind("SELECT snapshot" + BY_KEY), row -> row.getString(1)).stream()
                .findFirst();
    }

    public void put(Key key, String snapshot) {
        Statement insert = key.bind("INSERT INTO template_snapshots"
                + " (tenant, template, recipe, cpus, memory_mib, disk_mib, snapshot) VALUES (?, ?, ?, ?, ?, ?, ?)");
        insert.values().add(snapshot);
        catalog.write(List.of(key.bind("DELETE" + BY_KEY), insert));
    }

    public void deleteOtherRecipes(String template, String recipe) {
        catalog.write(Statement.of(
                "DELETE FROM template_snapshots WHERE tenant = ? AND template = ? AND recipe <> ?",
                TENANT,
                template,
                recipe));
    }
}
