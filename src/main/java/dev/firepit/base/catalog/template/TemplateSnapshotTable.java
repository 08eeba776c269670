package dev.firepit.base.catalog.template;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The table {@code template_snapshots}, which holds a template's snapshot for each platform and size. */
@Singleton
public final class TemplateSnapshotTable {
    public record Variant(TenantId tenant, String fingerprint, String platform, int cpus, int memoryMib, int diskMib) {
        /** Makes a statement that binds the given values first, and then this variant's key. */
        private Statement bind(String sql, Object... first) {
            var statement = Statement.of(sql, first);
            statement.values().addAll(List.of(tenant, fingerprint, platform, cpus, memoryMib, diskMib));
            return statement;
        }
    }

    private static final Duration HOLD = Duration.ofMinutes(10);
    private static final String BY_KEY =
            " WHERE tenant = ? AND fingerprint = ? AND platform = ? AND cpus = ? AND memory_mib = ? AND disk_mib = ?";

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
        return catalog
                .query(key.bind("SELECT snapshot FROM template_snapshots" + BY_KEY), row -> row.getString(1))
                .stream()
                .findFirst();
    }

    public void put(Variant key, String snapshot) {
        catalog.write(new Insert("template_snapshots")
                .set("tenant", key.tenant)
                .set("fingerprint", key.fingerprint)
                .set("platform", key.platform)
                .set("cpus", key.cpus)
                .set("memory_mib", key.memoryMib)
                .set("disk_mib", key.diskMib)
                .set("snapshot", snapshot)
                .set("held_until", catalog.isShared() ? holdEnd() : 0)
                .replacing("tenant", "fingerprint", "platform", "cpus", "memory_mib", "disk_mib"));
    }

    /** Keeps a fleet's other hosts from deleting these for some minutes. */
    public void hold(Collection<Variant> keys) {
        catalog.write(keys.stream()
                .sorted(Comparator.comparing(Variant::toString))
                .map(key -> key.bind("UPDATE template_snapshots SET held_until = ?" + BY_KEY, holdEnd()))
                .toList());
    }

    private static long holdEnd() {
        return Instant.now().plus(HOLD).toEpochMilli();
    }

    /** The snapshot, unless some host holds it. */
    public Optional<String> unheld(Variant key) {
        var select = key.bind(
                "SELECT snapshot FROM (SELECT * FROM template_snapshots WHERE held_until < ?) AS unheld" + BY_KEY,
                System.currentTimeMillis());
        return catalog.query(select, row -> row.getString(1)).stream().findFirst();
    }

    public void delete(Variant key) {
        catalog.write(key.bind("DELETE FROM template_snapshots" + BY_KEY));
    }
}
