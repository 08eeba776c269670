package dev.firepit.base.catalog.tenant;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.SnapshotReferences;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Queries the resources that tenants use, across all tables. */
@Singleton
public final class TenantUsage {
    /** How many sandboxes there are in any state, and the sizes of those that are in memory. */
    public record Totals(long sandboxes, long cpus, long memoryMib) {}

    /** A template, as a sandbox's row names it, at that sandbox's size. */
    public record TemplateUse(TenantId tenant, String template, int cpus, int memoryMib, int diskMib) {}

    private final Catalog catalog;

    public TenantUsage(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Leaves out the sandboxes with these ids. */
    public Totals totals(TenantId tenant, Collection<String> except) {
        String others = " FROM sandboxes WHERE tenant = ?"
                + (except.isEmpty() ? "" : " AND id NOT IN (" + PageQuery.placeholders(except) + ")");
        var select = Statement.of("SELECT (SELECT COUNT(*)" + others + "), SUM(cpus), SUM(memory_mib)" + others
                + " AND state IN ('running', 'paused')");
        for (int use = 0; use < 2; use++) {
            select.values().add(tenant);
            select.values().addAll(except);
        }
        return catalog.query(select, row -> new Totals(row.getLong(1), row.getLong(2), row.getLong(3)))
                .getFirst();
    }

    /** How many of this host's sandboxes are in each state that has any, and how many of the fleet's are lost. */
    public Map<String, Long> states() {
        var select = catalog.isShared()
                ? Statement.of(
                        "SELECT state, COUNT(*) FROM sandboxes WHERE host = ? OR state = 'lost' GROUP BY state",
                        catalog.host())
                : Statement.of("SELECT state, COUNT(*) FROM sandboxes GROUP BY tenant, state");
        return catalog.query(select, row -> Map.entry(row.getString(1), row.getLong(2))).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, Long::sum));
    }

    /** The templates of the sandboxes that are in this host's memory. */
    public List<TemplateUse> templatesInUse() {
        var select = Statement.of(
                "SELECT DISTINCT tenant, template, cpus, memory_mib, disk_mib FROM sandboxes"
                        + " WHERE host = ? AND machine IS NOT NULL AND state IN ('running', 'paused')",
                catalog.host());
        return catalog.query(
                select,
                row -> new TemplateUse(
                        TenantId.read(row),
                        row.getString("template"),
                        row.getInt("cpus"),
                        row.getInt("memory_mib"),
                        row.getInt("disk_mib")));
    }

    public List<String> snapshots(TenantId tenant) {
        var select = Statement.of(
                "SELECT DISTINCT snapshot FROM (" + SnapshotReferences.ALL + ") AS named WHERE tenant = ?", tenant);
        return catalog.query(select, row -> row.getString(1));
    }

    /**
     * Estimates the bytes that the tenant's sandboxes, checkpoints and builds take in the catalog. Labels are stored
     * three times.
     */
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

    /** Estimates the bytes that the tenant's records of usage take in the catalog. It reads all of them. */
    public long usageRecordBytes(TenantId tenant) {
        var select = Statement.of("SELECT SUM(256 + octet_length(labels)) FROM usage_records WHERE tenant = ?", tenant);
        return catalog.query(select, row -> row.getLong(1)).getFirst();
    }

    public List<String> machines(TenantId tenant) {
        return catalog.query(
                Statement.of(
                        "SELECT machine FROM sandboxes WHERE host = ? AND machine IS NOT NULL AND tenant = ?",
                        catalog.host(),
                        tenant),
                row -> row.getString(1));
    }

    /**
     * Records the bytes that the tenant has only on this host, and returns what it has on the other hosts and in the
     * bucket.
     */
    public long bytesElsewhere(TenantId tenant, long here) {
        if (!catalog.isShared()) {
            return 0;
        }
        catalog.write(new Insert("host_usage")
                .set("tenant", tenant)
                .set("host", catalog.host())
                .set("bytes", here)
                .replacing("tenant", "host"));
        var select = Statement.of("""
                SELECT (SELECT COALESCE(SUM(bytes), 0) FROM chunks WHERE tenant = ?)
                     + (SELECT COALESCE(SUM(bytes), 0) FROM host_usage JOIN hosts ON id = host WHERE tenant = ? AND host <> ? AND NOT lost)
                """, tenant, tenant, catalog.host());
        return catalog.query(select, row -> row.getLong(1)).getFirst();
    }

    /**
     * Returns a statement that fails a transaction which takes the tenant over its quota. Each host checks the quota
     * before it starts a VM, but can't see the VMs that other hosts are starting. The statement must come after the
     * insert of an event, whose row lock serializes the tenant's writes.
     */
    public static Statement requireQuota(TenantId tenant, boolean adds) {
        return Statement.of("""
                SELECT 1 FROM tenants t, jsonb_to_record(quotas::jsonb) AS most (sandboxes BIGINT, cpus BIGINT, "memoryMib" BIGINT)
                WHERE id = ?
                  AND (NOT ? OR most.sandboxes IS NULL OR most.sandboxes >= (SELECT COUNT(*) FROM sandboxes WHERE tenant = t.id))
                  AND (COALESCE(most.cpus, "memoryMib") IS NULL OR NOT EXISTS (
                      SELECT 1 FROM sandboxes s WHERE tenant = t.id AND state IN ('running', 'paused')
                      HAVING SUM(s.cpus) > most.cpus OR SUM(memory_mib) > "memoryMib"))
                """, tenant, adds)
                .orElse(
                        () -> new FirepitException(
                                QUOTA_EXCEEDED,
                                "other requests have just used up the tenant's quota; delete a sandbox, or ask the operator for more"));
    }
}
