package dev.firepit.base.catalog.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Reads the table {@code usage_records}, and writes its rows for storage and traffic. */
@Singleton
public final class UsageTable {
    /** The end of a span that hasn't ended. */
    public static final long OPEN = Long.MAX_VALUE;

    private static final String NO_SANDBOX = "";
    private static final String NO_LABELS = "{}";

    /** Every time zone's hours begin at a multiple of this. */
    private static final Duration TRAFFIC_PERIOD = Duration.ofMinutes(15);

    private static final int MAX_EXPIRED_AT_ONCE = 20_000;

    /** Times are in milliseconds since 1970. The sizes were held from start to end, and the bytes count once. */
    public record Row(
            TenantId tenant,
            String tenantName,
            String sandbox,
            Map<String, String> labels,
            long startedAt,
            long endedAt,
            int cpus,
            int memoryMib,
            int diskMib,
            long storedMib,
            long sentBytes,
            long receivedBytes) {}

    /** Bytes that have just passed the gateway. {@code source} is the id of a sandbox or of a build. */
    public record Traffic(TenantId tenant, String source, long sentBytes, long receivedBytes) {}

    private final Catalog catalog;

    public UsageTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Begins the insert of a row. */
    public static Insert insert(String id, TenantId tenant, String sandbox, String labels, long start, long end) {
        return new Insert("usage_records")
                .set("id", id)
                .set("tenant", tenant)
                .set("tenant_name", "COALESCE((SELECT name FROM tenants WHERE id = ?), '')", tenant)
                .set("sandbox", sandbox)
                .set("labels", labels)
                .set("started_at", start)
                .set("ended_at", end);
    }

    /** Adds the bytes to each sandbox's row for this quarter of an hour, under the labels that it has now. */
    public void addTraffic(List<Traffic> traffic, Instant now) {
        // Every host locks rows in the same order, so that no two wait for each other.
        List<Traffic> sorted =
                traffic.stream().sorted(Comparator.comparing(Traffic::source)).toList();
        var _ = catalog.transact(connection -> {
            for (Traffic each : sorted) {
                addTraffic(connection, each, now.toEpochMilli());
            }
            return true;
        });
    }

    private static void addTraffic(Connection connection, Traffic traffic, long now) throws SQLException {
        Optional<String> ofSandbox = Statement.of(
                        "SELECT labels FROM usage_records WHERE sandbox = ? AND disk_mib > 0"
                                + " ORDER BY ended_at DESC LIMIT 1",
                        traffic.source)
                .query(connection, row -> row.getString(1))
                .stream()
                .findFirst();
        String labels = ofSandbox.orElse(NO_LABELS);
        String id = "%s/%s/%s"
                .formatted(
                        traffic.source,
                        now / TRAFFIC_PERIOD.toMillis(),
                        HostFiles.sha256((traffic.tenant + labels).getBytes(UTF_8))
                                .substring(0, 32));
        Statement insert = insert(
                        id, traffic.tenant, ofSandbox.isPresent() ? traffic.source : NO_SANDBOX, labels, now, now)
                .set("sent_bytes", traffic.sentBytes)
                .set("received_bytes", traffic.receivedBytes)
                .statement();
        String orAdd = " ON CONFLICT (id) DO UPDATE SET sent_bytes = usage_records.sent_bytes + excluded.sent_bytes,"
                + " received_bytes = usage_records.received_bytes + excluded.received_bytes";
        new Statement(insert.sql() + orAdd, insert.values(), null).run(connection);
    }

    /** What each tenant was last recorded to store. Those that store nothing are left out. */
    public Map<TenantId, Long> storedMib() {
        var open = Statement.of(
                "SELECT tenant, stored_mib FROM usage_records WHERE sandbox = ? AND ended_at = ?", NO_SANDBOX, OPEN);
        return catalog.query(open, row -> Map.entry(TenantId.read(row), row.getLong(2))).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    /** Ends the tenant's span of storage, and begins one with this amount unless it is 0. */
    public void setStoredMib(TenantId tenant, long mib, Instant time) {
        long now = time.toEpochMilli();
        var statements = new ArrayList<Statement>();
        // This locks the tenant, so that two hosts can't each begin a span.
        statements.add(Statement.of("UPDATE tenants SET last_event = last_event WHERE id = ?", tenant));
        statements.add(Statement.of(
                "UPDATE usage_records SET ended_at = CASE WHEN started_at > ? THEN started_at ELSE ? END"
                        + " WHERE sandbox = ? AND ended_at = ? AND tenant = ?",
                now,
                now,
                NO_SANDBOX,
                OPEN,
                tenant));
        if (mib > 0) {
            statements.add(Statement.of(
                    "INSERT INTO usage_records (id, tenant, tenant_name, sandbox, labels, started_at, ended_at, stored_mib)"
                            + " SELECT ?, id, name, ?, ?, ?, ?, ? FROM tenants WHERE id = ?",
                    Ids.ofRequest(),
                    NO_SANDBOX,
                    NO_LABELS,
                    now,
                    OPEN,
                    mib,
                    tenant));
        }
        catalog.write(statements);
    }

    /**
     * Passes each row that reaches into the period to the step, as the rows were at one moment.
     *
     * @param tenant all tenants if it is absent
     * @param withLabels false leaves them out, which is quicker
     */
    public <T> T collect(
            Optional<TenantId> tenant,
            Instant from,
            Instant to,
            boolean withLabels,
            Supplier<T> start,
            BiConsumer<T, Row> step) {
        var select = Statement.of(
                "SELECT * FROM usage_records WHERE ended_at >= ? AND started_at < ? AND "
                        + (tenant.isPresent() ? "tenant = ?" : "tenant <> ?"),
                from.toEpochMilli(),
                to.toEpochMilli(),
                tenant.orElse(TenantId.EVERYONE));
        return catalog.collect(
                select,
                row -> new Row(
                        TenantId.read(row),
                        row.getString("tenant_name"),
                        row.getString("sandbox"),
                        withLabels ? Columns.map(row, "labels") : Map.of(),
                        row.getLong("started_at"),
                        row.getLong("ended_at"),
                        row.getInt("cpus"),
                        row.getInt("memory_mib"),
                        row.getInt("disk_mib"),
                        row.getLong("stored_mib"),
                        row.getLong("sent_bytes"),
                        row.getLong("received_bytes")),
                start,
                step);
    }

    /** Deletes some of the rows that ended before this time. */
    public void expire(Instant cutOff) {
        String oldest = "SELECT id FROM usage_records WHERE ended_at < ? ORDER BY ended_at LIMIT ?";
        if (catalog.exists(Statement.of(oldest, cutOff.toEpochMilli(), 1))) {
            catalog.write(Statement.of(
                    "DELETE FROM usage_records WHERE id IN (" + oldest + ")",
                    cutOff.toEpochMilli(),
                    MAX_EXPIRED_AT_ONCE));
        }
    }
}
