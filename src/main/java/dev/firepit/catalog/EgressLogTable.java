package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** The tables {@code egress_logs} and {@code egress_batches}. A row holds many lines, so a busy guest costs few. */
@Singleton
public final class EgressLogTable {
    /** {@code lines}: a JSON array, whose final item has the number {@code last}. */
    public record Batch(TenantId tenant, String sandbox, long last, String lines) {}

    private final Catalog catalog;

    EgressLogTable(Catalog catalog) {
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

    /** Also drops the batches that hold none of their log's latest {@code kept} lines. */
    public void append(List<Batch> batches, int kept) {
        var statements = new ArrayList<Statement>();
        for (Batch batch : batches) {
            statements.add(Statement.of(
                    "INSERT INTO egress_logs (sandbox, tenant) VALUES (?, ?) ON CONFLICT DO NOTHING",
                    batch.sandbox,
                    batch.tenant));
            statements.add(Statement.of(
                    "INSERT INTO egress_batches (sandbox, last, lines) VALUES (?, ?, ?)",
                    batch.sandbox,
                    batch.last,
                    batch.lines));
            statements.add(Statement.of(
                    "DELETE FROM egress_batches WHERE sandbox = ? AND last <= ?", batch.sandbox, batch.last - kept));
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

    /** Notes which logs have lost their sandbox, and deletes those that lost it before {@code cutOff}. */
    public void expire(Instant now, Instant cutOff) {
        catalog.write(List.of(
                Statement.of(
                        "UPDATE egress_logs SET orphaned_at = ? WHERE orphaned_at IS NULL"
                                + " AND NOT EXISTS (SELECT 1 FROM sandboxes WHERE id = sandbox)",
                        now.toEpochMilli()),
                Statement.of("DELETE FROM egress_logs WHERE orphaned_at <= ?", cutOff.toEpochMilli())));
    }
}
