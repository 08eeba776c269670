package dev.firepit.base.catalog.egress;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The tables {@code egress_logs} and {@code egress_batches}. A row holds many lines, so a busy guest costs few. */
@Singleton
public final class EgressLogTable {
    /** A stored batch. {@code lines} is a JSON array, whose final item has the line number {@code last}. */
    public record Batch(TenantId tenant, String sandbox, long last, String lines) {}

    /**
     * A batch to append. {@code count} is how many line numbers it uses, for its own lines and for those that were
     * dropped just before them.
     */
    public record NewBatch(TenantId tenant, String sandbox, long count, String lines) {}

    private final Catalog catalog;

    public EgressLogTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The number of the sandbox's latest line, or 0. */
    public long last(TenantId tenant, String sandbox) {
        var select = Statement.of(
                "SELECT MAX(last) FROM egress_batches JOIN egress_logs USING (sandbox)"
                        + " WHERE sandbox = ? AND tenant = ?",
                sandbox,
                tenant);
        return catalog.query(select, row -> row.getLong(1)).getFirst();
    }

    /**
     * Numbers the lines after their log's latest, which another host may have written. Also drops the batches that hold
     * none of their log's latest {@code kept} lines.
     */
    public void append(List<NewBatch> batches, int kept) {
        String latest = "(SELECT COALESCE(MAX(last), 0) FROM egress_batches WHERE sandbox = ?)";
        var statements = new ArrayList<Statement>();
        // Every host locks logs in the same order, so that no two wait for each other.
        for (NewBatch batch :
                batches.stream().sorted(Comparator.comparing(NewBatch::sandbox)).toList()) {
            // The update changes nothing, but locks the log's row until the commit.
            statements.add(Statement.of(
                    "INSERT INTO egress_logs (sandbox, tenant) VALUES (?, ?)"
                            + " ON CONFLICT (sandbox) DO UPDATE SET tenant = egress_logs.tenant",
                    batch.sandbox,
                    batch.tenant));
            statements.add(Statement.of(
                    "INSERT INTO egress_batches (sandbox, last, lines) VALUES (?, " + latest + " + ?, ?)",
                    batch.sandbox,
                    batch.sandbox,
                    batch.count,
                    batch.lines));
            statements.add(Statement.of(
                    "DELETE FROM egress_batches WHERE sandbox = ? AND last <= " + latest + " - ?",
                    batch.sandbox,
                    batch.sandbox,
                    kept));
        }
        catalog.write(statements);
    }

    /** The batches that hold lines after this one, in order. */
    public List<Batch> after(TenantId tenant, String sandbox, long line) {
        var select = Statement.of(
                "SELECT last, lines FROM egress_batches JOIN egress_logs USING (sandbox)"
                        + " WHERE sandbox = ? AND tenant = ? AND last > ? ORDER BY last",
                sandbox,
                tenant,
                line);
        return catalog.query(select, row -> new Batch(tenant, sandbox, row.getLong(1), row.getString(2)));
    }

    public void erase(TenantId tenant, String sandbox) {
        catalog.write(Statement.of("DELETE FROM egress_logs WHERE sandbox = ? AND tenant = ?", sandbox, tenant));
    }

    /** Marks the logs whose sandbox has been deleted, and deletes those that were marked before {@code cutOff}. */
    public void expire(Instant now, Instant cutOff) {
        catalog.write(List.of(
                Statement.of(
                        "UPDATE egress_logs SET orphaned_at = ? WHERE orphaned_at IS NULL"
                                + " AND NOT EXISTS (SELECT 1 FROM sandboxes WHERE id = sandbox)",
                        now.toEpochMilli()),
                Statement.of("DELETE FROM egress_logs WHERE orphaned_at <= ?", cutOff.toEpochMilli())));
    }
}
