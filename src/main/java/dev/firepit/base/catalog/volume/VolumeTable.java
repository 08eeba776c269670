package dev.firepit.base.catalog.volume;

import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tables {@code volumes} and {@code volume_leftovers}. */
@Singleton
public final class VolumeTable {
    /** What even an empty volume, or an unchanged clone, takes in the store and the catalog. */
    public static final long OVERHEAD_BYTES = 64 << 10;

    /** A folder that no volume has yet, or has any more. */
    public record Leftover(String id, boolean shared) {}

    private final Catalog catalog;

    public VolumeTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<Volume> find(String id) {
        return first(Statement.of("SELECT * FROM volumes WHERE id = ?", id));
    }

    public Optional<Volume> named(TenantId tenant, String name) {
        return first(Statement.of("SELECT * FROM volumes WHERE tenant = ? AND name = ?", tenant, name));
    }

    public Optional<Volume> newest(TenantId tenant) {
        return first(Statement.of("SELECT * FROM volumes WHERE tenant = ? ORDER BY id DESC LIMIT 1", tenant));
    }

    public Optional<Volume> oldestShared() {
        return first(Statement.of("SELECT * FROM volumes WHERE host IS NULL ORDER BY id LIMIT 1"));
    }

    public List<Volume> page(TenantId tenant, String after, int limit) {
        return catalog.query(new PageQuery("volumes", tenant).page(after, limit, false), VolumeTable::read);
    }

    /** The volumes of a lineage, oldest first. */
    public List<Volume> ofLineage(String lineage) {
        return catalog.query(
                Statement.of("SELECT * FROM volumes WHERE lineage = ? ORDER BY id", lineage), VolumeTable::read);
    }

    /** The volumes that this host can reach, and that have changed since they were last measured. */
    public List<Volume> unmeasured() {
        var select = Statement.of(
                "SELECT * FROM volumes WHERE revision <> measured_revision AND (host IS NULL OR host = ?)",
                catalog.host());
        return catalog.query(select, VolumeTable::read);
    }

    /** What the tenant's volumes count for in its quota, on all hosts. */
    public long storedBytes(TenantId tenant) {
        var select = Statement.of("""
                SELECT COUNT(*), SUM(CASE WHEN used_bytes > shared_bytes THEN used_bytes - shared_bytes ELSE 0 END)
                FROM volumes WHERE tenant = ?
                """, tenant);
        return catalog.query(select, row -> row.getLong(1) * OVERHEAD_BYTES + row.getLong(2))
                .getFirst();
    }

    /** Records a volume whose folder is complete, which thereby stops being a leftover. */
    public void insert(Volume volume, long sharedBytes) {
        catalog.writeAsOwner(List.of(
                new Insert("volumes")
                        .set("id", volume.id())
                        .set("tenant", volume.tenant())
                        .set("name", volume.name())
                        .set("host", volume.host())
                        .set("size_mib", volume.sizeMib())
                        .set("read_only", volume.readOnly() ? 1 : 0)
                        .set("source", volume.source())
                        .set("lineage", volume.lineage())
                        .set("used_bytes", volume.usedBytes())
                        .set("shared_bytes", sharedBytes)
                        .set("revision", volume.revision())
                        .set("measured_revision", 0)
                        .set("created_at", Columns.millis(volume.createdAt()))
                        .unlessPresent()
                        .orElse(() -> nameTaken(volume.name())),
                endLeftover(volume.id())));
    }

    public static FirepitException nameTaken(String name) {
        return FirepitException.inField(NAME_TAKEN, "name", "there is already a volume '%s'".formatted(name));
    }

    /** Deletes the row, and makes the folder a leftover of this host. Returns false if the row was gone already. */
    public boolean delete(Volume volume) {
        return catalog.transactAsOwner(connection -> {
            MountTable.requireUnmounted(catalog, connection, volume);
            passBytesToCopies(connection, volume);
            if (!Statement.of("DELETE FROM volumes WHERE id = ?", volume.id()).run(connection)) {
                return false;
            }
            // This also outdates a measurement of the others that is under way.
            Statement.of("UPDATE volumes SET revision = revision + 1 WHERE lineage = ?", volume.lineage())
                    .run(connection);
            return beginLeftover(new Leftover(volume.id(), volume.isShared())).run(connection);
        });
    }

    /** What a volume counted for may live on in its younger relatives, so they count it until they are measured. */
    private static void passBytesToCopies(Connection connection, Volume volume) throws SQLException {
        long left = Statement.of("SELECT used_bytes - shared_bytes FROM volumes WHERE id = ?", volume.id())
                .query(connection, row -> row.getLong(1))
                .stream()
                .findFirst()
                .orElse(0L);
        var copies = Statement.of(
                "SELECT id, shared_bytes FROM volumes WHERE lineage = ? AND id > ? AND shared_bytes > 0 ORDER BY id",
                volume.lineage(),
                volume.id());
        for (var copy : copies.query(connection, row -> Map.entry(row.getString(1), row.getLong(2)))) {
            if (left <= 0) {
                return;
            }
            long taken = Math.min(left, copy.getValue());
            Statement.of("UPDATE volumes SET shared_bytes = ? WHERE id = ?", copy.getValue() - taken, copy.getKey())
                    .run(connection);
            left -= taken;
        }
    }

    /** Records a batch of changes to a volume's files, which grew it by this much. */
    public void addChanges(String id, long growth) {
        catalog.write(Statement.of(
                "UPDATE volumes SET used_bytes = used_bytes + ?, revision = revision + 1 WHERE id = ?", growth, id));
    }

    /**
     * Records what a walk over the files found. A guest can hide files from a walk by moving them, so the use is lowered,
     * and the shared part raised, only if nothing changed during it.
     *
     * @param before the row as it was before the walk
     */
    public void setMeasured(Volume before, long usedBytes, long sharedBytes) {
        catalog.write(Statement.of(
                """
                UPDATE volumes SET measured_revision = ?,
                    shared_bytes = CASE WHEN revision = ? OR shared_bytes > ? THEN ? ELSE shared_bytes END,
                    used_bytes = CASE WHEN revision = ? OR used_bytes < ? THEN ? ELSE used_bytes END
                WHERE id = ?
                """,
                before.revision(),
                before.revision(),
                sharedBytes,
                sharedBytes,
                before.revision(),
                usedBytes,
                usedBytes,
                before.id()));
    }

    public void addLeftover(Leftover folder) {
        catalog.write(beginLeftover(folder));
    }

    public void removeLeftover(String id) {
        catalog.write(endLeftover(id));
    }

    public List<Leftover> leftovers() {
        return catalog.query(
                Statement.of("SELECT * FROM volume_leftovers WHERE host = ?", catalog.host()),
                row -> new Leftover(row.getString("id"), row.getInt("shared") == 1));
    }

    private Statement beginLeftover(Leftover folder) {
        return new Insert("volume_leftovers")
                .set("id", folder.id)
                .set("host", catalog.host())
                .set("shared", folder.shared ? 1 : 0)
                .statement();
    }

    private static Statement endLeftover(String id) {
        return Statement.of("DELETE FROM volume_leftovers WHERE id = ?", id);
    }

    private Optional<Volume> first(Statement select) {
        return catalog.query(select, VolumeTable::read).stream().findFirst();
    }

    private static Volume read(ResultSet row) throws SQLException {
        int sizeMib = row.getInt("size_mib");
        return new Volume(
                row.getString("id"),
                TenantId.read(row),
                row.getString("name"),
                row.getString("host"),
                sizeMib == 0 ? null : sizeMib,
                row.getInt("read_only") == 1,
                row.getString("source"),
                row.getString("lineage"),
                Math.max(0, row.getLong("used_bytes")),
                row.getLong("revision"),
                Instant.ofEpochMilli(row.getLong("created_at")));
    }
}
