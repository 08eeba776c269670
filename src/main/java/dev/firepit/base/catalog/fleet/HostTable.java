package dev.firepit.base.catalog.fleet;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.ChangeNotifier.Topic;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The tables {@code hosts} and {@code host_offers}, which only a fleet has. {@link LeaseTable} manages the hosts'
 * leases.
 */
@Singleton
public final class HostTable {
    private static final int FORMAT = 1;
    private static final String SELECT =
            "SELECT h.*, EXISTS (SELECT 1 FROM responsive_hosts r WHERE r.id = h.id) AS responsive, "
                    + HostRow.CPU_FEATURES + " AS cpu_features FROM hosts h";

    /**
     * Counts the host's snapshots that are not yet in the bucket. The second part covers a snapshot that has no row
     * yet, because the row is written a moment after the suspend returns.
     */
    private static final String UNSTORED = """
            SELECT (SELECT COUNT(*) FROM stored_snapshots
                    WHERE NOT stored AND contents IS NULL AND unnamed_at IS NULL AND host = given)
                + (SELECT COUNT(*) FROM sandboxes WHERE host = given AND snapshot IS NOT NULL
                    AND NOT EXISTS (SELECT 1 FROM stored_snapshots s WHERE s.id = snapshot))
            """;

    /** What would be lost if the host were removed. */
    public record Load(long sandboxes, long builds, long unstoredSnapshots) {}

    private final Catalog catalog;
    private final ChangeNotifier changes;

    HostTable(Catalog catalog, ChangeNotifier changes) {
        this.catalog = catalog;
        this.changes = changes;
    }

    /** Refuses a catalog that a newer version has changed too much for this one. */
    public void requireKnownFormat() {
        if (catalog.exists(Statement.of("SELECT 1 FROM fleet WHERE format > ?", FORMAT))) {
            throw FolderFormat.newerVersionError("the fleet's catalog", "its format is above " + FORMAT);
        }
    }

    public Optional<HostRow> find(String id) {
        return catalog.query(Statement.of(SELECT + " WHERE id = ?", id), HostRow::read).stream()
                .findFirst();
    }

    public List<HostRow> list(String after, int limit) {
        return catalog.query(Statement.of(SELECT + " WHERE id > ? ORDER BY id LIMIT ?", after, limit), HostRow::read);
    }

    public List<HostRow> named(String idOrName) {
        return catalog.query(Statement.of(SELECT + " WHERE ? IN (id, name)", idOrName), HostRow::read);
    }

    public Load load(String id) {
        String unstored = catalog.isShared() ? UNSTORED : "SELECT 0";
        var whole = Statement.of(
                "SELECT (SELECT COUNT(*) FROM sandboxes WHERE host = given), (SELECT COUNT(*) FROM builds WHERE finished_at IS NULL AND host = given), ("
                        + unstored + ") FROM (SELECT ? AS given) AS asked",
                id);
        return catalog.query(whole, row -> new Load(row.getLong(1), row.getLong(2), row.getLong(3)))
                .getFirst();
    }

    public void setDraining(String id, boolean draining) {
        changes.write(
                Topic.HOSTS, Statement.of("UPDATE hosts SET draining = ?, notice = NULL WHERE id = ?", draining, id));
    }

    /** Deletes a host, which must be lost. This also revokes the operator's key from that host's settings. */
    public void delete(String id, Supplier<FirepitException> ifNotLost) {
        changes.write(
                Topic.ACCESS,
                List.of(
                        Statement.of("DELETE FROM hosts WHERE id = ? AND lost", id)
                                .orElse(ifNotLost),
                        Statement.of("DELETE FROM receipts WHERE starts_with(writer, ?)", id + "/")));
    }

    public void setNotice(@Nullable String notice) {
        catalog.write(Statement.of(
                "UPDATE hosts SET notice = ? WHERE id = ? AND notice IS DISTINCT FROM ?",
                notice,
                catalog.host(),
                notice));
    }

    public void setServing(boolean serving) {
        catalog.write(Statement.of("UPDATE hosts SET serving = ? WHERE id = ?", serving, catalog.host()));
    }

    /**
     * Reports this host's free capacity. {@code offers} gives the number of warm VMs for each template and size that it
     * has ready.
     */
    public void report(HostRow.Capacity room, Map<String, Integer> offers) {
        Object names = offers.keySet().toArray(String[]::new);
        Object counts = offers.values().stream().mapToInt(Integer::intValue).toArray();
        catalog.writeQuietly(List.of(
                // The next report makes up for one that a crash loses.
                Statement.of("SET LOCAL synchronous_commit = off"),
                Statement.of(
                        "UPDATE hosts SET free_mib = ?, store_free_mib = ?, has_room = ? WHERE id = ?",
                        room.freeMib(),
                        room.storeFreeMib(),
                        room.open(),
                        catalog.host()),
                Statement.of("DELETE FROM host_offers WHERE host = ? AND offer <> ALL (?)", catalog.host(), names),
                Statement.of("""
                        INSERT INTO host_offers (host, lot, offer, warm)
                        SELECT id, lot, offer, warm FROM hosts, unnest(?, ?) AS given (offer, warm) WHERE id = ?
                        ON CONFLICT (host, offer) DO UPDATE SET warm = excluded.warm WHERE host_offers.warm <> excluded.warm
                        """, names, counts, catalog.host())));
    }

    public Set<String> lost() {
        return Set.copyOf(catalog.query(Statement.of("SELECT id FROM hosts WHERE lost"), row -> row.getString(1)));
    }
}
