package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.telemetry.Cause;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The table {@code events}. Each event is committed with its change, and numbered within its tenant. It carries the
 * {@link Cause#current cause} of the thread that built its statements.
 */
@Singleton
public final class EventTable {
    /** The sandbox of an event that belongs to a tenant alone. Clients rely on every event having that field. */
    public static final String NO_SANDBOX = "";

    /** An event. It has no cause if an older version wrote it. */
    public record Row(
            long number,
            Instant time,
            String sandbox,
            String kind,
            @Nullable String detail,
            Map<String, String> details,
            @Nullable Cause cause) {}

    private record Excess(TenantId tenant, long last) {}

    private final Catalog catalog;

    EventTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The statements that append an event, and copy it to the sandbox's history. They do nothing unless the sandbox has a row. */
    public static List<Statement> append(String sandbox, String kind, @Nullable String detail) {
        return append(sandbox, kind, detail, Map.of());
    }

    /** A key that may only read sees the details, so they must hold nothing from inside a guest. */
    public static List<Statement> append(
            String sandbox, String kind, @Nullable String detail, Map<String, String> details) {
        var statements = new ArrayList<>(List.of(HistoryTable.copyOfEvent(sandbox, kind, detail, details)));
        statements.addAll(
                statements("(SELECT tenant FROM sandboxes WHERE id = ?)", sandbox, sandbox, kind, detail, details));
        return statements;
    }

    /** The statements that append an event which concerns no one sandbox. */
    public static List<Statement> appendForTenant(
            TenantId tenant, String kind, @Nullable String detail, Map<String, String> details) {
        return statements("?", tenant.value(), NO_SANDBOX, kind, detail, details);
    }

    private static List<Statement> statements(
            String tenantExpression,
            String tenantValue,
            String sandbox,
            String kind,
            @Nullable String detail,
            Map<String, String> details) {
        Cause cause = Cause.current();
        return List.of(
                Statement.of(
                        "UPDATE tenants SET last_event = last_event + 1 WHERE id = " + tenantExpression, tenantValue),
                Statement.of(
                        "INSERT INTO events"
                                + " (tenant, number, time, sandbox, kind, detail, details, cause, request, key_id, key_name)"
                                + " SELECT id, last_event, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM tenants WHERE id = "
                                + tenantExpression,
                        System.currentTimeMillis(),
                        sandbox,
                        kind,
                        detail,
                        details.isEmpty() ? null : Columns.json(details),
                        cause.type(),
                        cause.request(),
                        cause.keyId(),
                        cause.keyName(),
                        tenantValue),
                DeliveryTable.enqueueLatest(tenantExpression, tenantValue));
    }

    /** Appends an event that goes with no change. */
    public void record(String sandbox, String kind, String detail) {
        record(sandbox, kind, detail, Map.of());
    }

    public void record(String sandbox, String kind, @Nullable String detail, Map<String, String> details) {
        catalog.write(append(sandbox, kind, detail, details));
    }

    public void recordForTenant(TenantId tenant, String kind, @Nullable String detail, Map<String, String> details) {
        catalog.write(appendForTenant(tenant, kind, detail, details));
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
                EventTable::read);
    }

    static Row read(ResultSet row) throws SQLException {
        return new Row(
                row.getLong("number"),
                Instant.ofEpochMilli(row.getLong("time")),
                row.getString("sandbox"),
                row.getString("kind"),
                row.getString("detail"),
                row.getString("details") == null ? Map.of() : Columns.map(row, "details"),
                readCause(row));
    }

    static @Nullable Cause readCause(ResultSet row) throws SQLException {
        String type = row.getString("cause");
        return type == null
                ? null
                : new Cause(type, row.getString("request"), row.getString("key_id"), row.getString("key_name"));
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
