package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What tenants hold, across the tables. */
@Singleton
public final class Holdings {
    /** How many sandboxes there are in any state, and the sizes of those that are in memory. */
    public record Totals(long sandboxes, long cpus, long memoryMib) {}

    private final Catalog catalog;

    Holdings(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Leaves out the sandboxes with these ids. */
    public Totals totals(TenantId tenant, Collection<String> except) {
        String others = " FROM sandboxes WHERE tenant = ?"
                + (except.isEmpty() ? "" : " AND id NOT IN (" + Search.marks(except) + ")");
        var select = Statement.of("SELECT (SELECT COUNT(*)" + others + "), SUM(cpus), SUM(memory_mib)" + others
                + " AND state IN ('running', 'paused')");
        for (int use = 0; use < 2; use++) {
            select.values().add(tenant);
            select.values().addAll(except);
        }
        return catalog.query(select, row -> new Totals(row.getLong(1), row.getLong(2), row.getLong(3)))
                .getFirst();
    }

    /** How many sandboxes of all tenants are in each state that has any. */
    public Map<String, Long> states() {
        var select = Statement.of("SELECT state, COUNT(*) FROM sandboxes GROUP BY tenant, state");
        return catalog.query(select, row -> Map.entry(row.getString(1), row.getLong(2))).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, Long::sum));
    }

    public List<String> snapshots(TenantId tenant) {
        var select = Statement.of(
                Stream.of("sandboxes", "checkpoints", "builds", "build_steps", "template_snapshots")
                        .map(table -> "SELECT snapshot FROM " + table + " WHERE tenant = ? AND snapshot IS NOT NULL")
                        .collect(Collectors.joining(" UNION ")),
                tenant,
                tenant,
                tenant,
                tenant,
                tenant);
        return catalog.query(select, row -> row.getString(1));
    }

    /** About what its sandboxes, checkpoints and builds take of the catalog. Labels are kept three times over. */
    public long rowBytes(TenantId tenant) {
        String shared = "SUM(1024 + 3 * LENGTH(labels) + LENGTH(env) + LENGTH(defaults)";
        return Stream.of(
                        shared + " + COALESCE(LENGTH(network), 0)) FROM sandboxes",
                        shared + ") FROM checkpoints",
                        "SUM(1024 + COALESCE(LENGTH(blueprint), 0)) FROM builds",
                        "SUM(64 + LENGTH(text)) FROM build_lines JOIN builds ON builds.id = build")
                .mapToLong(sum -> catalog.query(
                                Statement.of("SELECT " + sum + " WHERE tenant = ?", tenant), row -> row.getLong(1))
                        .getFirst())
                .sum();
    }

    public List<String> machines(TenantId tenant) {
        return catalog.query(
                Statement.of(
                        "SELECT machine FROM sandboxes WHERE host = ? AND machine IS NOT NULL AND tenant = ?",
                        Catalog.HOST,
                        tenant),
                row -> row.getString(1));
    }
}
