package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.LabelTable;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The tables {@code checkpoints} and {@code checkpoint_labels}. Every write keeps the parent links valid. */
@Singleton
public final class CheckpointTable {
    private static final LabelTable LABELS = new LabelTable("checkpoint_labels", "checkpoint");

    /** The conditions of a listing. */
    public record Filter(
            Optional<String> sandbox, Optional<String> lineage, Optional<String> name, Map<String, String> labels) {}

    private final Catalog catalog;

    public CheckpointTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Inserts a checkpoint and makes it the sandbox's current one. Its parent is the one that was current before. */
    public void append(CheckpointRow row, SandboxRow sandbox) {
        var statements = new ArrayList<>(EventTable.append(row.sandbox(), "checkpointed", row.id()));
        statements.add(row.spec()
                .addTo(new Insert("checkpoints"))
                .set("id", row.id())
                .set("tenant", row.tenant())
                .set("sandbox", row.sandbox())
                .set("lineage", row.lineage())
                .set("parent", "(SELECT checkpoint FROM sandboxes WHERE id = ?)", row.sandbox())
                .set("kind", row.kind())
                .set("origin", row.origin())
                .set("retention", row.retention().column())
                .set("name", row.name())
                .set("labels", Columns.json(row.labels()))
                .set("snapshot", row.snapshot())
                .set("created_at", Columns.millis(row.createdAt()))
                .statement());
        statements.addAll(LABELS.inserts(row.tenant(), row.id(), row.labels()));
        statements.add(SandboxTable.checkpointUpdate(sandbox, row.id()));
        catalog.writeAsOwner(statements);
    }

    /** Deletes a checkpoint. Its children, and sandboxes whose current checkpoint it is, get its parent instead. */
    public void delete(TenantId tenant, String id) {
        var _ = catalog.transact(connection -> {
            lockTenant(tenant).run(connection);
            return Catalog.runAll(connection, deletion(id));
        });
    }

    /** Like {@link #delete}, unless it has since been marked as kept or the sandbox's policy has changed. */
    public void deleteUnderPolicy(String id, SandboxRow sandbox) {
        var _ = catalog.transact(connection -> {
            lockTenant(sandbox.tenant()).run(connection);
            boolean samePolicy = SandboxUpdates.lock(connection, sandbox.tenant(), sandbox.id())
                    .filter(sandbox::hasSamePolicy)
                    .isPresent();
            var unmarked = Statement.of(
                    "SELECT 1 FROM checkpoints WHERE id = ? AND retention <> ?", id, Retention.KEPT.column());
            return samePolicy && unmarked.run(connection) && Catalog.runAll(connection, deletion(id));
        });
    }

    /** Marks it as kept, if it exists. */
    public void keep(TenantId tenant, String id) {
        catalog.write(List.of(
                lockTenant(tenant),
                Statement.of(
                        "UPDATE checkpoints SET retention = ? WHERE id = ? AND tenant = ?",
                        Retention.KEPT.column(),
                        id,
                        tenant)));
    }

    /**
     * Deletes the sandbox's checkpoints that have one of these retentions, and returns the snapshot of each. The
     * others outlive it. The transaction must have run {@link #lockTenant}.
     */
    static List<String> deleteAll(Connection connection, SandboxRow sandbox, Set<Retention> retentions)
            throws SQLException {
        var select = Statement.of(
                "SELECT id, snapshot, retention FROM checkpoints WHERE tenant = ? AND sandbox = ? ORDER BY id",
                sandbox.tenant(),
                sandbox.id());
        record Found(String id, String snapshot, Retention retention) {}
        var snapshots = new ArrayList<String>();
        for (Found found : select.query(
                connection,
                row -> new Found(row.getString(1), row.getString(2), Retention.ofColumn(row.getString(3))))) {
            if (retentions.contains(found.retention)) {
                Catalog.runAll(connection, deletion(found.id));
                snapshots.add(found.snapshot);
            }
        }
        Statement.of(
                        "UPDATE checkpoints SET retention = ? WHERE tenant = ? AND sandbox = ? AND retention = ?",
                        Retention.INDEPENDENT.column(),
                        sandbox.tenant(),
                        sandbox.id(),
                        Retention.WITH_SANDBOX.column())
                .run(connection);
        return snapshots;
    }

    /** Locks the tenant's row, as appending an event does, so that no other host changes its checkpoints meanwhile. */
    static Statement lockTenant(TenantId tenant) {
        return Statement.of("UPDATE tenants SET last_event = last_event WHERE id = ?", tenant);
    }

    private static List<Statement> deletion(String id) {
        String parent = "(SELECT parent FROM checkpoints WHERE id = ?)";
        return List.of(
                Statement.of("UPDATE checkpoints SET parent = " + parent + " WHERE parent = ?", id, id),
                Statement.of("UPDATE sandboxes SET checkpoint = " + parent + " WHERE checkpoint = ?", id, id),
                Statement.of("DELETE FROM checkpoints WHERE id = ?", id));
    }

    public Optional<CheckpointRow> find(TenantId tenant, String id) {
        return select(tenant, "id = ?", id).stream().findFirst();
    }

    public Optional<CheckpointRow> newestNamed(TenantId tenant, String lineage, String name) {
        return select(tenant, "lineage = ? AND name = ? ORDER BY id DESC LIMIT 1", lineage, name).stream()
                .findFirst();
    }

    public Optional<CheckpointRow> newestNamed(TenantId tenant, String name) {
        return select(tenant, "name = ? ORDER BY id DESC LIMIT 1", name).stream()
                .findFirst();
    }

    /** A sandbox's checkpoints of one origin, newest first. */
    public List<CheckpointRow> ofOrigin(TenantId tenant, String sandbox, String origin) {
        return select(tenant, "sandbox = ? AND origin = ? ORDER BY id DESC", sandbox, origin);
    }

    public List<CheckpointRow> list(TenantId tenant, Filter filter, String after, int limit) {
        var search = PageQuery.labelled("checkpoints", tenant, LABELS, filter.labels)
                .equal("sandbox", filter.sandbox)
                .equal("lineage", filter.lineage)
                .equal("name", filter.name);
        return catalog.query(search.page(after, limit, false), CheckpointTable::read);
    }

    private List<CheckpointRow> select(TenantId tenant, String condition, Object... values) {
        var select = Statement.of("SELECT * FROM checkpoints WHERE tenant = ? AND " + condition, tenant);
        select.values().addAll(List.of(values));
        return catalog.query(select, CheckpointTable::read);
    }

    private static CheckpointRow read(ResultSet row) throws SQLException {
        return new CheckpointRow(
                TenantId.read(row),
                row.getString("id"),
                row.getString("sandbox"),
                row.getString("lineage"),
                row.getString("parent"),
                row.getString("kind"),
                row.getString("origin"),
                Retention.ofColumn(row.getString("retention")),
                row.getString("name"),
                Columns.map(row, "labels"),
                row.getString("snapshot"),
                SandboxSpec.read(row),
                Instant.ofEpochMilli(row.getLong("created_at")));
    }
}
