package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.catalog.tenant.UsageTable.OPEN;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.UsageTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Writes the spans in {@code usage_records} during which a sandbox held the same resources and labels. Each sandbox has
 * one open span, which is replaced in the transaction that changes its row, so a kill of the server loses no usage.
 */
@Singleton
public final class UsageSpans {
    /** Longer values are left out, since spans are many and are kept long. */
    private static final int MAX_LABEL_VALUE_LENGTH = 256;

    /** What the sandbox {@code s} holds in its state. */
    private static final String CPUS = "CASE WHEN s.state = 'running' THEN s.cpus ELSE 0 END";

    private static final String MEMORY = "CASE WHEN s.state IN ('running', 'paused') THEN s.memory_mib ELSE 0 END";

    private record Holding(TenantId tenant, int cpus, int memoryMib, int diskMib, String labels) {
        static Holding read(ResultSet row, String labels) throws SQLException {
            return new Holding(
                    TenantId.read(row), row.getInt("cpus"), row.getInt("memory_mib"), row.getInt("disk_mib"), labels);
        }
    }

    private record OpenSpan(String id, long startedAt, Holding holding) {}

    private final Catalog catalog;

    public UsageSpans(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The statement that begins the first span of a new, running sandbox. */
    static Statement begin(SandboxRow row) {
        SandboxSpec spec = row.spec();
        var holding = new Holding(row.tenant(), spec.cpus(), spec.memoryMib(), spec.diskMib(), kept(row.labels()));
        return begin(row.id(), holding, System.currentTimeMillis());
    }

    private static Statement begin(String sandbox, Holding holding, long time) {
        return UsageTable.insert(Ids.ofRequest(), holding.tenant, sandbox, holding.labels, time, OPEN)
                .set("cpus", holding.cpus)
                .set("memory_mib", holding.memoryMib)
                .set("disk_mib", holding.diskMib)
                .statement();
    }

    /** The statement that ends the last span of a sandbox that is being deleted. */
    static Statement end(String sandbox) {
        long now = System.currentTimeMillis();
        return Statement.of(
                "UPDATE usage_records SET ended_at = CASE WHEN started_at > ? THEN started_at ELSE ? END"
                        + " WHERE sandbox = ? AND ended_at = ?",
                now,
                now,
                sandbox,
                OPEN);
    }

    /** Call this in each transaction that changes a sandbox's state, size or labels, after that write. */
    static void update(Connection connection, String sandbox) throws SQLException {
        update(connection, sandbox, Optional.empty());
    }

    /**
     * Like {@link #update(Connection, String)}, where a VM that the open span has may be long gone, as after a power cut
     * or a restore. Such a span ends at the host's last heartbeat.
     */
    static void updateAfterGap(Connection connection, String sandbox, String host) throws SQLException {
        update(connection, sandbox, Optional.of(host));
    }

    private static void update(Connection connection, String sandbox, Optional<String> hostOfGap) throws SQLException {
        Optional<Holding> held = heldBy(connection, sandbox);
        Optional<OpenSpan> open = openSpan(connection, sandbox);
        boolean gap = hostOfGap.isPresent() && open.isPresent() && open.get().holding.memoryMib > 0;
        if (!gap && held.equals(open.map(OpenSpan::holding))) {
            return;
        }
        long now = System.currentTimeMillis();
        long end = now;
        if (open.isPresent()) {
            end = Math.max(open.get().startedAt, gap ? lastHeartbeat(connection, hostOfGap.orElseThrow()) : now);
            Statement.of("UPDATE usage_records SET ended_at = ? WHERE id = ?", end, open.get().id)
                    .run(connection);
        }
        if (held.isPresent()) {
            // The disk was there during a gap, and a new VM wasn't.
            begin(sandbox, held.get(), held.get().memoryMib > 0 ? Math.max(end, now) : end)
                    .run(connection);
        }
    }

    private static Optional<Holding> heldBy(Connection connection, String sandbox) throws SQLException {
        var select = Statement.of(
                "SELECT tenant, labels, disk_mib, " + CPUS + " AS cpus, " + MEMORY + " AS memory_mib"
                        + " FROM sandboxes s WHERE id = ?",
                sandbox);
        return select.query(connection, row -> Holding.read(row, kept(Columns.map(row, "labels")))).stream()
                .findFirst();
    }

    private static Optional<OpenSpan> openSpan(Connection connection, String sandbox) throws SQLException {
        return Statement.of("SELECT * FROM usage_records WHERE sandbox = ? AND ended_at = ?", sandbox, OPEN)
                .query(
                        connection,
                        row -> new OpenSpan(
                                row.getString("id"),
                                row.getLong("started_at"),
                                Holding.read(row, row.getString("labels"))))
                .stream()
                .findFirst();
    }

    private static long lastHeartbeat(Connection connection, String host) throws SQLException {
        return Statement.of("SELECT MAX(seen_at) FROM usage_heartbeats WHERE host = ?", host)
                .query(connection, row -> row.getLong(1))
                .getFirst();
    }

    private static String kept(Map<String, String> labels) {
        try {
            var kept = new TreeMap<>(labels);
            kept.values().removeIf(value -> value.length() > MAX_LABEL_VALUE_LENGTH);
            return Columns.json(kept);
        } catch (FirepitException damaged) {
            // A sandbox with damaged labels must still be able to pause or fail.
            return "{}";
        }
    }

    /** Records that this host's VMs exist at this time. */
    public void beat(Instant time) {
        catalog.write(new Insert("usage_heartbeats")
                .set("host", catalog.host())
                .set("seen_at", time.toEpochMilli())
                .replacing("host"));
    }

    /** The sandboxes whose rows were written without their spans: by a restore, or by a version that has no usage. */
    public List<String> outOfStep() {
        var select = Statement.of(
                "SELECT s.id FROM sandboxes s LEFT JOIN usage_records u ON u.sandbox = s.id AND u.ended_at = ?"
                        + " WHERE s.host = ? AND (u.id IS NULL OR u.disk_mib <> s.disk_mib"
                        + " OR u.cpus <> " + CPUS + " OR u.memory_mib <> " + MEMORY + ")"
                        + " UNION ALL SELECT sandbox FROM usage_records u WHERE ended_at = ? AND sandbox <> ''"
                        + " AND NOT EXISTS (SELECT 1 FROM sandboxes s WHERE s.id = u.sandbox)",
                OPEN,
                catalog.host(),
                OPEN);
        return catalog.query(select, row -> row.getString(1));
    }

    /** Brings one of those into step, unless a change of its state has done so since. */
    public void catchUp(String sandbox) {
        var _ = catalog.transact(connection -> {
            Statement.of("UPDATE sandboxes SET epoch = epoch WHERE id = ?", sandbox)
                    .run(connection);
            if (!heldBy(connection, sandbox)
                    .equals(openSpan(connection, sandbox).map(OpenSpan::holding))) {
                updateAfterGap(connection, sandbox, catalog.host());
            }
            return HistoryTable.markIfOrphaned(sandbox).run(connection);
        });
    }
}
