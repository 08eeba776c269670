package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.util.Set;

/**
 * Finds the snapshots that the catalog refers to. Every column that refers to snapshots must be listed here, or its
 * snapshots will be deleted and never backed up.
 */
@Singleton
public final class SnapshotReferences {
    /** A query with a row for each reference, giving the snapshot and its tenant. */
    public static final String ALL = "SELECT snapshot, tenant FROM checkpoints"
            + " UNION ALL SELECT snapshot, tenant FROM sandboxes WHERE snapshot IS NOT NULL"
            + " UNION ALL SELECT resumed_from, tenant FROM sandboxes WHERE resumed_from IS NOT NULL"
            + " UNION ALL SELECT snapshot, tenant FROM template_snapshots"
            + " UNION ALL SELECT snapshot, tenant FROM builds WHERE snapshot IS NOT NULL"
            + " UNION ALL SELECT snapshot, tenant FROM build_steps";

    private final Catalog catalog;

    SnapshotReferences(Catalog catalog) {
        this.catalog = catalog;
    }

    public Set<String> all() {
        return Set.copyOf(catalog.query(Statement.of(ALL), row -> row.getString(1)));
    }

    public boolean contains(String snapshot) {
        var query = Statement.of("SELECT 1 FROM (" + ALL + ") AS named WHERE snapshot = ? LIMIT 1", snapshot);
        return !catalog.query(query, row -> row.getInt(1)).isEmpty();
    }
}
