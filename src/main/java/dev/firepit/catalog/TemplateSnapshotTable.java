package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;

/** The table {@code template_snapshots}. */
@Singleton
public final class TemplateSnapshotTable {
    public record Variant(TenantId tenant, String fingerprint, String platform, int cpus, int memoryMib, int diskMib) {
        private Statement bind(String sql) {
            return Statement.of(sql, tenant, fingerprint, platform, cpus, memoryMib, diskMib);
        }
    }

    private static final String BY_KEY = " FROM template_snapshots"
            + " WHERE tenant = ? AND fingerprint = ? AND platform = ? AND cpus = ? AND memory_mib = ? AND disk_mib = ?";

    private final Catalog catalog;

    TemplateSnapshotTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public List<Variant> keys() {
        return catalog.query(
                Statement.of("SELECT * FROM template_snapshots ORDER BY snapshot"),
                row -> new Variant(
                        TenantId.read(row),
                        row.getString("fingerprint"),
                        row.getString("platform"),
                        row.getInt("cpus"),
                        row.getInt("memory_mib"),
                        row.getInt("disk_mib")));
    }

    public Optional<String> snapshot(Variant key) {
        return catalog.query(key.bind("SELECT snapshot" + BY_KEY), row -> row.getString(1)).stream()
                .findFirst();
    }

    public void put(Variant key, String snapshot) {
        Statement insert = key.bind(
                "INSERT INTO template_snapshots"
                        + " (tenant, fingerprint, platform, cpus, memory_mib, disk_mib, snapshot) VALUES (?, ?, ?, ?, ?, ?, ?)");
        insert.values().add(snapshot);
        catalog.write(List.of(key.bind("DELETE" + BY_KEY), insert));
    }

    public void delete(Variant key) {
        catalog.write(key.bind("DELETE" + BY_KEY));
    }
}
