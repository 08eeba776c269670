package dev.firepit.base.catalog.fleet;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Collectors;

/**
 * The table {@code chunks}. An uploader finds a chunk and adds it to its snapshot's {@code uses} in one transaction,
 * under a shared lock, and a sweep takes that lock exclusively. So a chunk can't be deleted between being found and
 * being recorded as used.
 */
@Singleton
public final class ChunkTable {
    private static final String LOCK_SHARED = "SELECT pg_advisory_xact_lock_shared(hashtext('chunks'), hashtext(?))";
    private static final String RECORD_USES =
            "UPDATE stored_snapshots SET unnamed_at = NULL, uses = uses + (SELECT COALESCE(range_agg(int8range(n, n + 1)), '{}') FROM unnest(?) n) WHERE id = ?";

    /** A chunk. Its {@code tenant} is the snapshot's tenant, or {@link TenantId#EVERYONE}. */
    public record Row(long id, TenantId tenant, String name, boolean sent) {}

    /** The two names that the same content can have: among a tenant's own chunks, and among the shared ones. */
    public record Names(String own, String shared) {}

    private final Catalog catalog;

    ChunkTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Finds or inserts a row for each chunk, and records that the snapshot uses them all. */
    public Map<Names, Row> claim(String snapshot, TenantId tenant, Set<Names> wanted) {
        return catalog.transact(connection -> {
            lockShared(connection, tenant);
            Map<String, Row> shared = find(
                    connection,
                    TenantId.EVERYONE,
                    wanted.stream().map(Names::shared).toArray(String[]::new));
            Object own = wanted.stream()
                    .filter(names -> !shared.containsKey(names.shared))
                    .map(Names::own)
                    .sorted()
                    .toArray(String[]::new);
            Statement.of("INSERT INTO chunks (tenant, name) SELECT ?, unnest(?) ON CONFLICT DO NOTHING", tenant, own)
                    .run(connection);
            Map<String, Row> owned = find(connection, tenant, own);
            var rows = new HashMap<Names, Row>();
            wanted.forEach(
                    names -> rows.put(names, requireNonNull(shared.getOrDefault(names.shared, owned.get(names.own)))));
            recordUses(
                    connection,
                    snapshot,
                    rows.values().stream().mapToLong(Row::id).toArray());
            return rows;
        });
    }

    /**
     * Records that the snapshot also uses these chunks of an ancestor. Returns false if the ancestor is no longer
     * complete in the bucket.
     */
    public boolean inherit(String snapshot, TenantId tenant, String ancestor, long[] chunks) {
        return catalog.transact(connection -> {
            lockShared(connection, tenant);
            return Statement.of("SELECT 1 FROM stored_snapshots WHERE id = ? AND stored", ancestor)
                            .run(connection)
                    && recordUses(connection, snapshot, chunks);
        });
    }

    private static void lockShared(Connection connection, TenantId tenant) throws SQLException {
        Catalog.runAll(
                connection, List.of(Statement.of(LOCK_SHARED, TenantId.EVERYONE), Statement.of(LOCK_SHARED, tenant)));
    }

    private static boolean recordUses(Connection connection, String snapshot, long[] chunks) throws SQLException {
        return Statement.of(RECORD_USES, chunks, snapshot)
                .orElse(() -> StoredSnapshotTable.deletedDuringUpload(snapshot))
                .run(connection);
    }

    private static Map<String, Row> find(Connection connection, TenantId tenant, Object names) throws SQLException {
        return Statement.of("SELECT * FROM chunks WHERE tenant = ? AND name = ANY (?)", tenant, names)
                .query(connection, row -> read(row, row.getObject("bytes") != null))
                .stream()
                .collect(Collectors.toMap(Row::name, row -> row));
    }

    /** Marks chunks as uploaded, given the size of each one's object by its id. */
    public void markUploaded(SortedMap<Long, Integer> sizes) {
        catalog.write(Statement.of(
                "UPDATE chunks c SET bytes = sent.bytes FROM unnest(?, ?) AS sent (id, bytes) WHERE c.id = sent.id",
                sizes.keySet().stream().mapToLong(Long::longValue).toArray(),
                sizes.values().stream().mapToInt(Integer::intValue).toArray()));
    }

    /** Marks a chunk as damaged. Every snapshot that uses it is then uploaded again, by any host that has a copy. */
    public void markDamaged(long id) {
        catalog.write(List.of(
                Statement.of("UPDATE chunks SET bytes = NULL WHERE id = ?", id),
                Statement.of("UPDATE stored_snapshots SET stored = false WHERE stored AND uses @> ?", id)));
    }

    public List<TenantId> tenantsToSweep() {
        return catalog.query(Statement.of("SELECT tenant FROM unswept_tenants"), TenantId::read);
    }

    /** Discards the tenant's chunks that no snapshot uses. Their objects stay for now. */
    public void sweep(TenantId tenant) {
        catalog.write(List.of(
                Statement.of("SELECT pg_advisory_xact_lock(hashtext('chunks'), hashtext(?))", tenant),
                Statement.of("DELETE FROM unswept_tenants WHERE tenant = ?", tenant),
                Statement.of("""
                        WITH gone AS (
                            DELETE FROM chunks WHERE tenant = ? AND NOT id <@ (
                                SELECT COALESCE(range_agg(part), '{}') FROM stored_snapshots, unnest(uses) part WHERE ? IN (tenant, '*'))
                            RETURNING id, tenant, name)
                        INSERT INTO discarded_chunks SELECT id, tenant, name, now() FROM gone
                        """, tenant, tenant)));
    }

    public List<Row> discarded(Duration age, int limit) {
        var select = Statement.of(
                "SELECT * FROM discarded_chunks WHERE discarded_at < now() - make_interval(secs => ?) LIMIT ?",
                age.toSeconds(),
                limit);
        return catalog.query(select, row -> read(row, true));
    }

    /** Deletes the rows of discarded chunks. Call it after their objects are deleted from the bucket. */
    public void deleteDiscarded(List<Row> discarded) {
        catalog.write(Statement.of("DELETE FROM discarded_chunks WHERE id = ANY (?)", (Object)
                discarded.stream().mapToLong(Row::id).toArray()));
    }

    private static Row read(ResultSet row, boolean sent) throws SQLException {
        return new Row(row.getLong("id"), TenantId.read(row), row.getString("name"), sent);
    }
}
