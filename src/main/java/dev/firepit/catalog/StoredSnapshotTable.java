package dev.firepit.catalog;

import static dev.firepit.error.ErrorCode.BUCKET_UNAVAILABLE;

import dev.firepit.catalog.Catalog.Statement;
import dev.firepit.error.FirepitException;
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
    /** @param contents absent until it has first been whole in the bucket */
    public record Row(
            String id,
            TenantId tenant,
            String host,
            @Nullable String compatibility,
            boolean stored,
            @Nullable String contents) {}

    /** A snapshot that the catalog names. */
    public record Named(String id, TenantId tenant, boolean stored) {}

    private final Catalog catalog;

    StoredSnapshotTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<Row> find(String id) {
        var select = Statement.of(
                "SELECT tenant, host, compatibility, stored, contents FROM stored_snapshots WHERE id = ?", id);
        return catalog
                .query(
                        select,
                        row -> new Row(
                                id,
                                TenantId.read(row),
                                row.getString(2),
                                row.getString(3),
                                row.getBoolean(4),
                                row.getString(5)))
                .stream()
                .findFirst();
    }

    /** None, on a single host. */
    public Set<String> storedAmong(Collection<String> ids) {
        if (ids.isEmpty() || !catalog.isShared()) {
            return Set.of();
        }
        var select = Statement.of(
                "SELECT id FROM stored_snapshots WHERE stored AND id = ANY (?)", (Object) ids.toArray(String[]::new));
        return Set.copyOf(catalog.query(select, row -> row.getString(1)));
    }

    /** Oldest first. */
    public List<Named> namedAmong(Collection<String> ids) {
        var select = Statement.of(
                "SELECT DISTINCT snapshot, named.tenant, stored FROM (" + SnapshotReferences.ALL + ") AS named"
                        + " LEFT JOIN stored_snapshots s ON s.id = snapshot WHERE snapshot = ANY (?) ORDER BY snapshot",
                (Object) ids.toArray(String[]::new));
        return catalog.query(select, row -> new Named(row.getString(1), TenantId.read(row), row.getBoolean(3)));
    }

    /** Says that this host has it, and will send it. */
    public void announce(String id, TenantId tenant, @Nullable String compatibility) {
        catalog.writeAsOwner(List.of(Statement.of("""
                INSERT INTO stored_snapshots (id, tenant, host, compatibility, stored, uses) VALUES (?, ?, ?, ?, false, '{}')
                ON CONFLICT (id) DO UPDATE SET host = excluded.host, unnamed_at = NULL
                """, id, tenant, catalog.host(), compatibility)));
    }

    /** Once all its chunks are in the bucket. A sandbox that is suspended to it needs no earlier state any more. */
    public void publish(String id, String contents) {
        catalog.writeAsOwner(List.of(
                Statement.of("UPDATE stored_snapshots SET stored = true, contents = ? WHERE id = ?", contents, id)
                        .orElse(() -> gone(id)),
                Statement.of(
                        "UPDATE sandboxes SET resumed_from = NULL WHERE snapshot = ? AND resumed_from IS NOT NULL",
                        id)));
    }

    static FirepitException gone(String id) {
        return new FirepitException(
                BUCKET_UNAVAILABLE, "snapshot %s was deleted while it was being sent".formatted(id));
    }

    /** Notes which have lost their last name, and forgets those that lost it this long ago. */
    public void forgetUnnamed(Duration grace) {
        String named = "EXISTS (SELECT 1 FROM (" + SnapshotReferences.ALL + ") AS named WHERE snapshot = s.id)";
        catalog.write(List.of(
                Statement.of(
                        "UPDATE stored_snapshots s SET unnamed_at = NULL WHERE unnamed_at IS NOT NULL AND " + named),
                Statement.of(
                        "UPDATE stored_snapshots s SET unnamed_at = now() WHERE unnamed_at IS NULL AND NOT " + named),
                Statement.of("""
                        WITH gone AS (DELETE FROM stored_snapshots WHERE unnamed_at < now() - make_interval(secs => ?) RETURNING tenant)
                        INSERT INTO unswept_tenants SELECT DISTINCT tenant FROM gone ON CONFLICT DO NOTHING
                        """, grace.toSeconds())));
    }
}
