package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The table {@code events}. Each event is committed with its change, and numbered within its tenant. */
@Singleton
public final class EventTable {
    public record Row(
            long number,
            Instant time,
            String sandbox,
            String kind,
            @Nullable String detail) {}

    private record Excess(TenantId tenant, long last) {}

    private final Catalog catalog;

    EventTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The statements that append an event. They do nothing unless the sandbox has a row. */
    public static List<Statement> append(String sandbox, String kind, @Nullable String detail) {
        String ofItsTenant = " WHERE id = (SELECT tenant FROM sandboxes WHERE id = ?)";
        return List.of(
                Statement.of("UPDATE tenants SET last_event = last_event + 1" + ofItsTenant, sandbox),
                Statement.of(
                        "INSERT INTO events (tenant, number, time, sandbox, kind, detail)"
                                + " SELECT id, last_event, ?, ?, ?, ? FROM tenants" + ofItsTenant,
                        System.currentTimeMillis(),
                        sandbox,
                        kind,
                        detail,
                        sandbox));
    }

    /** Appends an event that goes with no change. */
    public void record(String sandbox, String kind, String detail) {
        catalog.write(append(sandbox, kind, detail));
    }

    /** The number of the tenant's latest event, or 0. */
    public long last(TenantId tenant) {
        return catalog.query(
                        Statement.of("SELECT MAX(last_event) FROM tenants WHERE id = ?", tenant), row -> row.getLong(1))
                .getFirst();
    }

    public List<Row> after(TenantId tenant, long number, int limit) {
        return catalog.query(
                Statement.of(
                        "SELECT * FROM events WHERE tenant = ? AND number > ? ORDER BY number LIMIT ?",
                        tenant,
                        number,
                        limit),
                row -> new Row(
                        row.getLong("number"),
                        Instant.ofEpochMilli(row.getLong("time")),
                        row.getString("sandbox"),
                        row.getString("kind"),
                        row.getString("detail")));
    }

    /** Deletes all but the latest {@code kept} events of each tenant. */
    public void trim(int kept) {
        var select = Statement.of(
                "SELECT id AS tenant, last_event FROM tenants"
                        + " WHERE EXISTS (SELECT 1 FROM events WHERE tenant = id AND number <= last_event - ?)",
                kept);
        for (Excess excess : catalog.query(select, row -> new Excess(TenantId.read(row), row.getLong(2) - kept))) {
            catalog.write(
                    Statement.of("DELETE FROM events WHERE tenant = ? AND number <= ?", excess.tenant, excess.last));
        }
    }
}
