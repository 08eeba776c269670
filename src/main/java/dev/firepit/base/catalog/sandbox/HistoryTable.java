package dev.firepit.base.catalog.sandbox;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.Cause;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;

/** The tables {@code history_lines} and {@code orphaned_histories}. The ids of lines sort by time. */
@Singleton
public final class HistoryTable {
    /** The type of a line that is a copy of an event. The copy stays when the tenant's newer events push that out. */
    public static final String EVENT = "event";

    private static final String INSERT = "INSERT INTO history_lines"
            + " (tenant, id, sandbox, time, type, cause, request, key_id, key_name, body, process, outcome) ";
    private static final int ROWS_PER_INSERT = 50;
    private static final int MAX_DELETED_AT_ONCE = 20_000;
    private static final int MAX_EXPIRED_AT_ONCE = 200;

    /** A line counts once more towards a limit for each KiB that it has, so the limits bound bytes too. */
    private static final String WEIGHT = "1 + (octet_length(body) + COALESCE(octet_length(outcome), 0)) / 1024";

    /** A write to one sandbox's history. */
    public sealed interface Write {
        String sandbox();
    }

    /**
     * A line.
     *
     * @param process names a command, a cell or a file change within its sandbox, until it has an outcome
     */
    public record Row(
            TenantId tenant,
            String id,
            String sandbox,
            Instant time,
            String type,
            Cause cause,
            String body,
            @Nullable String process,
            @Nullable String outcome)
            implements Write {
        public Row withOutcome(String json) {
            return new Row(tenant, id, sandbox, time, type, cause, body, null, json);
        }
    }

    /** Gives a line its outcome, unless it has one. */
    public record Ending(String sandbox, String process, String outcome) implements Write {}

    /** How many lines a sandbox has gained. */
    public record Growth(TenantId tenant, String sandbox, long lines) {}

    private final Catalog catalog;

    public HistoryTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The statement that copies an event. It does nothing unless the sandbox has a row. */
    static Statement copyOfEvent(String sandbox, String kind, @Nullable String detail, Map<String, String> details) {
        var body = new HashMap<String, Object>(Map.of("kind", kind));
        if (detail != null) {
            body.put("detail", detail);
        }
        if (!details.isEmpty()) {
            body.put("details", details);
        }
        Cause cause = Cause.current();
        return Statement.of(
                INSERT + "SELECT tenant, ?, id, ?, ?, ?, ?, ?, ?, ?, NULL, NULL FROM sandboxes WHERE id = ?",
                Ids.ofRequest(),
                System.currentTimeMillis(),
                EVENT,
                cause.type(),
                cause.request(),
                cause.keyId(),
                cause.keyName(),
                Columns.json(body),
                sandbox);
    }

    /** The statement that starts the time for which a history is kept. It does nothing while the sandbox exists. */
    static Statement markIfOrphaned(String sandbox) {
        return Statement.of(
                "INSERT INTO orphaned_histories SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM sandboxes WHERE id = ?)"
                        + " ON CONFLICT DO NOTHING",
                sandbox,
                System.currentTimeMillis(),
                sandbox);
    }

    public void append(Collection<Row> rows, Collection<Ending> endings) {
        var statements = new ArrayList<Statement>();
        rows.stream()
                .gather(Gatherers.windowFixed(ROWS_PER_INSERT))
                .map(HistoryTable::insert)
                .forEach(statements::add);
        endings.forEach(ending -> statements.add(Statement.of(
                "UPDATE history_lines SET outcome = ?, process = NULL WHERE sandbox = ? AND process = ?",
                ending.outcome,
                ending.sandbox,
                ending.process)));
        // A line can be written after its sandbox's history has expired or been erased.
        rows.stream().map(Row::sandbox).distinct().sorted().forEach(id -> statements.add(markIfOrphaned(id)));
        catalog.write(statements);
    }

    private static Statement insert(List<Row> rows) {
        String values = String.join(", ", Collections.nCopies(rows.size(), "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"));
        // A write that reported an error may have taken effect, and is then repeated.
        var insert = Statement.of(INSERT + "VALUES " + values + " ON CONFLICT DO NOTHING");
        for (Row row : rows) {
            insert.values()
                    .addAll(Arrays.<@Nullable Object>asList(
                            row.tenant,
                            row.id,
                            row.sandbox,
                            row.time.toEpochMilli(),
                            row.type,
                            row.cause.type(),
                            row.cause.request(),
                            row.cause.keyId(),
                            row.cause.keyName(),
                            row.body,
                            row.process,
                            row.outcome));
        }
        return insert;
    }

    public boolean exists(TenantId tenant, String sandbox) {
        var first = Statement.of("SELECT tenant FROM history_lines WHERE sandbox = ? ORDER BY id LIMIT 1", sandbox);
        return catalog.query(first, TenantId::read).contains(tenant);
    }

    /** A page of the sandbox's lines of these types. The caller must have checked the sandbox's tenant. */
    public List<Row> list(String sandbox, List<String> types, String after, int limit, boolean newestFirst) {
        String bound = after.isEmpty() ? "" : newestFirst ? " AND id < ?" : " AND id > ?";
        var select = Statement.of(
                "SELECT * FROM history_lines WHERE sandbox = ? AND type IN (%s)%s ORDER BY id%s LIMIT ?"
                        .formatted(PageQuery.placeholders(types), bound, newestFirst ? " DESC" : ""),
                sandbox);
        select.values().addAll(types);
        if (!after.isEmpty()) {
            select.values().add(after);
        }
        select.values().add(limit);
        return catalog.query(select, HistoryTable::read);
    }

    /** The processes of the sandbox's lines that have no outcome yet. */
    public List<String> unfinished(String sandbox) {
        return catalog.query(
                Statement.of("SELECT process FROM history_lines WHERE sandbox = ? AND process IS NOT NULL", sandbox),
                row -> row.getString(1));
    }

    /** Deletes all of the sandbox's lines. */
    public void erase(String sandbox) {
        catalog.write(Statement.of("DELETE FROM history_lines WHERE sandbox = ?", sandbox));
    }

    /** Deletes some of the histories whose sandboxes were deleted before this time, and returns whether there were any. */
    public boolean expire(Instant cutOff) {
        var oldest = Statement.of(
                "SELECT sandbox FROM orphaned_histories WHERE orphaned_at <= ? ORDER BY orphaned_at LIMIT ?",
                cutOff.toEpochMilli(),
                MAX_EXPIRED_AT_ONCE);
        List<String> ids = catalog.query(oldest, row -> row.getString(1));
        if (!ids.isEmpty()) {
            String among = " WHERE sandbox IN (" + PageQuery.placeholders(ids) + ")";
            catalog.write(List.of(
                    Statement.of("DELETE FROM orphaned_histories" + among, ids.toArray()),
                    Statement.of("DELETE FROM history_lines" + among, ids.toArray())));
        }
        return !ids.isEmpty();
    }

    /** Counts the lines that were begun between these times. */
    public List<Growth> growth(Instant from, Instant to) {
        // Without the inner query, SQLite would read a whole index to avoid a sort.
        var select = Statement.of(
                "SELECT tenant, sandbox, SUM(weight) FROM (SELECT tenant, sandbox, " + WEIGHT
                        + " AS weight FROM history_lines"
                        + " WHERE id >= ? AND id < ? ORDER BY id LIMIT 1000000) AS recent GROUP BY tenant, sandbox",
                Ids.ofRequestAt(from),
                Ids.ofRequestAt(to));
        return catalog.query(select, row -> new Growth(TenantId.read(row), row.getString(2), row.getLong(3)));
    }

    public void trimSandbox(String sandbox, int kept) {
        trim("sandbox", sandbox, kept);
    }

    public void trimTenant(TenantId tenant, int kept) {
        trim("tenant", tenant.value(), kept);
    }

    /** Deletes all but the owner's latest lines, in parts, so that other writers get their turn. */
    private void trim(String column, String owner, int kept) {
        String lines = "SELECT id FROM history_lines WHERE " + column + " = ?";
        var firstTooMany = Statement.of(
                "SELECT id FROM (SELECT id, SUM(" + WEIGHT + ") OVER (ORDER BY id DESC"
                        + " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS newer FROM history_lines WHERE "
                        + column + " = ?) AS counted WHERE newer >= ? ORDER BY id DESC LIMIT 1",
                owner,
                kept);
        for (String last : catalog.query(firstTooMany, row -> row.getString(1))) {
            var delete = Statement.of(
                    "DELETE FROM history_lines WHERE id IN (" + lines + " AND id <= ? ORDER BY id LIMIT ?)",
                    owner,
                    last,
                    MAX_DELETED_AT_ONCE);
            boolean more = true;
            while (more) {
                more = catalog.write(delete);
            }
        }
    }

    private static Row read(ResultSet row) throws SQLException {
        return new Row(
                TenantId.read(row),
                row.getString("id"),
                row.getString("sandbox"),
                Instant.ofEpochMilli(row.getLong("time")),
                row.getString("type"),
                requireNonNull(EventTable.readCause(row)),
                row.getString("body"),
                row.getString("process"),
                row.getString("outcome"));
    }
}
