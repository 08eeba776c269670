package dev.firepit.base.catalog.fleet;

import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.SnapshotReferences;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The table {@code stored_snapshots}: what a fleet's bucket holds, or is being sent. */
@Singleton
public final class StoredSnapshotTable {
    /**
     * A snapshot's row. Its {@code contents} are null until the snapshot has been uploaded completely for the first
     * time.
     */
    public record Row(
            String id,
            TenantId tenant,
            String host,
            @Nullable String compatibility,
            @Nullable String cpuFeatures,
            boolean stored,
            @Nullable String contents) {}

    /**
     * A snapshot that the catalog refers to.
     *
     * @param onlyCached whether only the build cache refers to it, in which case it isn't worth uploading
     */
    public record Referenced(String id, TenantId tenant, boolean stored, boolean onlyCached) {
        public boolean needsUpload() {
            return !stored && !onlyCached;
        }
    }

    private final Catalog catalog;

    StoredSnapshotTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<Row> find(String id) {
        var select = Statement.of(
                "SELECT tenant, host, compatibility, cpu_features, stored, contents FROM stored_snapshots WHERE id = ?",
                id);
        return catalog
                .query(
                        select,
                        row -> new Row(
                                id,
                                TenantId.read(row),
                                row.getString(2),
                                row.getString(3),
                                row.getString(4),
                                row.getBoolean(5),
                                row.getString(6)))
                .stream()
                .findFirst();
    }

    /**
     * Returns those of the snapshots that are complete in the bucket. A single host has no bucket, and so gets none.
     */
    public Set<String> storedAmong(Collection<String> ids) {
        if (ids.isEmpty() || !catalog.isShared()) {
            return Set.of();
        }
        var select = Statement.of(
                "SELECT id FROM stored_snapshots WHERE stored AND id = ANY (?)", (Object) ids.toArray(String[]::new));
        return Set.copyOf(catalog.query(select, row -> row.getString(1)));
    }

    /** Returns those of the snapshots that the catalog refers to, oldest first. */
    public List<Referenced> referencedAmong(Collection<String> ids) {
        if (ids.isEmpty()) {
            return List.of();
        }
        var select = Statement.of(
                "SELECT snapshot, min(named.tenant) AS tenant, bool_or(stored),"
                        + " count(*) = (SELECT count(*) FROM build_steps step WHERE step.snapshot = named.snapshot)"
                        + " FROM (" + SnapshotReferences.ALL
                        + ") AS named LEFT JOIN stored_snapshots s ON s.id = snapshot"
                        + " WHERE snapshot = ANY (?) GROUP BY snapshot ORDER BY snapshot",
                (Object) ids.toArray(String[]::new));
        return catalog.query(
                select,
                row -> new Referenced(row.getString(1), TenantId.read(row), row.getBoolean(3), row.getBoolean(4)));
    }

    /** Returns those of the snapshots that all tenants share and that are complete in the bucket, newest first. */
    public List<String> publicAmong(Collection<String> ids) {
        var select = Statement.of(
                "SELECT id FROM stored_snapshots WHERE stored AND tenant = ? AND id = ANY (?) ORDER BY id DESC",
                TenantId.EVERYONE,
                ids.toArray(String[]::new));
        return catalog.query(select, row -> row.getString(1));
    }

    /**
     * Returns the snapshots that share chunks with the wanted one, those with the most first. It considers up to 64 of
     * {@code among}, preferring ancestors, then snapshots that all tenants share, then the tenant's latest.
     */
    public List<String> mostSimilar(Row wanted, Collection<String> ancestors, Collection<String> among) {
        var select = Statement.of(
                """
                WITH candidates AS (
                    SELECT id, uses FROM stored_snapshots WHERE id = ANY (?) AND contents IS NOT NULL AND tenant IN (?, '*')
                    ORDER BY id = ANY (?) DESC, tenant = '*' DESC, id DESC LIMIT 64)
                SELECT c.id FROM candidates c, stored_snapshots s, unnest(c.uses * s.uses) part
                WHERE s.id = ? GROUP BY c.id ORDER BY sum(upper(part) - lower(part)) DESC, c.id
                """, among.toArray(String[]::new), wanted.tenant(), ancestors.toArray(String[]::new), wanted.id());
        return catalog.query(select, row -> row.getString(1));
    }

    public boolean isBucketMarked() {
        return catalog.exists(Statement.of("SELECT 1 FROM fleet WHERE bucket_marked"));
    }

    public void setBucketMarked() {
        catalog.write(Statement.of("UPDATE fleet SET bucket_marked = true"));
    }

    /**
     * Marks snapshots as complete again once their damaged chunks have been uploaded for other snapshots, even if no
     * host has a copy of them.
     */
    public void markRepaired() {
        catalog.write(Statement.of("""
                UPDATE stored_snapshots s SET stored = true WHERE NOT stored AND contents IS NOT NULL
                    AND NOT EXISTS (SELECT 1 FROM chunks c WHERE bytes IS NULL AND c.id <@ s.uses)
                """));
    }

    /** Records that this host has the snapshot and will upload it. */
    public void announce(String id, TenantId tenant, @Nullable String compatibility, @Nullable String cpuFeatures) {
        catalog.writeAsOwner(List.of(Statement.of("""
                INSERT INTO stored_snapshots (id, tenant, host, compatibility, cpu_features, stored, uses)
                VALUES (?, ?, ?, ?, ?, false, '{}')
                ON CONFLICT (id) DO UPDATE SET host = excluded.host, unnamed_at = NULL
                """, id, tenant, catalog.host(), compatibility, cpuFeatures)));
    }

    /**
     * Marks the snapshot as complete, once all of its chunks are in the bucket. A sandbox that is suspended to it then
     * no longer needs the snapshot that it last resumed from.
     */
    public void publish(String id, String contents) {
        catalog.writeAsOwner(List.of(
                Statement.of("UPDATE stored_snapshots SET stored = true, contents = ? WHERE id = ?", contents, id)
                        .orElse(() -> deletedDuringUpload(id)),
                Statement.of(
                        "UPDATE sandboxes SET resumed_from = NULL WHERE snapshot = ? AND resumed_from IS NOT NULL",
                        id)));
    }

    static FirepitException deletedDuringUpload(String id) {
        return new FirepitException(
                BUCKET_UNAVAILABLE, "snapshot %s was deleted while it was being sent".formatted(id));
    }

    /**
     * Marks the snapshots that nothing refers to any more, and deletes the rows that were marked longer ago than
     * {@code grace}. Their tenants are queued for a sweep. So are the shared chunks, if a tenant's snapshot was the
     * last to use a chunk of a deleted built-in template.
     */
    public void deleteUnreferenced(Duration grace) {
        String named = "EXISTS (SELECT 1 FROM (" + SnapshotReferences.ALL + ") AS named WHERE snapshot = s.id)";
        catalog.write(List.of(
                Statement.of(
                        "UPDATE stored_snapshots s SET unnamed_at = NULL WHERE unnamed_at IS NOT NULL AND " + named),
                Statement.of(
                        "UPDATE stored_snapshots s SET unnamed_at = now() WHERE unnamed_at IS NULL AND NOT " + named),
                Statement.of("""
                        WITH gone AS (DELETE FROM stored_snapshots WHERE unnamed_at < now() - make_interval(secs => ?) RETURNING tenant, uses)
                        INSERT INTO unswept_tenants SELECT tenant FROM gone
                        UNION SELECT '*' WHERE EXISTS (SELECT 1 FROM gone) AND EXISTS (
                            SELECT 1 FROM chunks WHERE tenant = '*' AND id <@ (
                                (SELECT range_agg(part) FROM gone, unnest(uses) part)
                                - (SELECT COALESCE(range_agg(part), '{}') FROM stored_snapshots, unnest(uses) part WHERE tenant = '*')))
                        ON CONFLICT DO NOTHING
                        """, grace.toSeconds())));
    }
}
