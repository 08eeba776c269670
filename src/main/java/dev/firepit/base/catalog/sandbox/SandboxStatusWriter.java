package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.telemetry.Cause;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The only writer of an existing sandbox's status. Each change raises the sandbox's epoch and appends an event in the
 * same transaction.
 */
@Singleton
public final class SandboxStatusWriter {
    private static final String HAS_STORED_SNAPSHOT =
            "EXISTS (SELECT 1 FROM stored_snapshots s WHERE s.id = snapshot AND contents IS NOT NULL)";

    private final Catalog catalog;
    private final SandboxChanges changes;

    public SandboxStatusWriter(Catalog catalog, SandboxChanges changes) {
        this.catalog = catalog;
        this.changes = changes;
    }

    /**
     * Commits the change, and makes this host the sandbox's owner. It fails with {@code sandbox_moved} if the sandbox
     * has been deleted or has changed status since its row was read, and with {@code host_fenced} if this host's lease
     * has run out.
     *
     * @return false, with nothing written, if the change's condition doesn't hold
     */
    public boolean commit(StatusChange change) {
        SandboxRow row = change.row();
        StatusChange.Condition condition = change.condition();
        Catalog.Work<Boolean> write = connection -> {
            if (condition != null) {
                SandboxRow current = SandboxUpdates.lockWithTenant(connection, row.tenant(), row.id())
                        .orElseThrow(() -> SandboxTable.moved(row.id()));
                if (!condition.test().test(current)) {
                    return false;
                }
                SandboxUpdates.writeOptions(
                        connection, row.id(), condition.options().apply(current));
            }
            Catalog.runAll(connection, statements(change));
            if (change.transition() == Transition.STOP || !row.status().isInMemory()) {
                UsageSpans.updateAfterGap(connection, row.id(), catalog.host());
            } else {
                UsageSpans.update(connection, row.id());
            }
            // This comes last so that a change from an outdated row is reported as such. Throwing undoes the writes.
            if (!change.transition().isAllowedFrom(row.status())
                    || !change.transition().leadsTo(change.status())) {
                throw new IllegalStateException("%s can't change sandbox %s from %s to %s"
                        .formatted(change.transition(), row.id(), row.status(), change.status()));
            }
            return true;
        };
        return changes.reporting(row.tenant(), row.id(), () -> catalog.transactAsOwner(write));
    }

    private List<Statement> statements(StatusChange change) {
        SandboxRow row = change.row();
        SandboxStatus from = row.status();
        var to = StatusColumns.of(change.status());
        String checkpoint = change.checkpoint();
        SandboxSpec spec = change.spec();
        boolean resized = !spec.equals(row.spec());
        var statements = new ArrayList<Statement>();
        if (checkpoint != null) {
            statements.addAll(EventTable.append(row.id(), "rolled_back", checkpoint));
        } else if (!resized || !from.equals(change.status())) {
            statements.addAll(
                    EventTable.append(row.id(), to.state(), to.failure() != null ? to.failure() : to.notice()));
        }
        if (resized) {
            statements.addAll(resizing(row.id(), spec));
        }
        if (catalog.isShared() && from.snapshot() != null && to.snapshot() == null) {
            // Lock the row, so that the snapshot isn't published between the next two statements.
            statements.add(Statement.of("SELECT 1 FROM sandboxes WHERE id = ? FOR NO KEY UPDATE", row.id()));
            statements.add(Statement.of(
                    "UPDATE sandboxes SET resumed_from = snapshot WHERE id = ? AND " + HAS_STORED_SNAPSHOT, row.id()));
        }
        statements.add(SandboxTable.fenced(
                row,
                "UPDATE sandboxes SET state = ?, machine = ?, snapshot = ?, failure = ?, notice = ?, resume_as = ?,"
                        + " lost_as = NULL, host = ?, epoch = epoch + 1",
                to.state(),
                to.machine(),
                to.snapshot(),
                to.failure(),
                to.notice(),
                to.resumeAs(),
                catalog.host()));
        // A parked sandbox was within the quota when the host suspended it, so it may always come back.
        boolean returns = change.status() instanceof Running && !from.isInMemory() && !from.isParked();
        boolean grows =
                spec.cpus() > row.spec().cpus() || spec.memoryMib() > row.spec().memoryMib();
        if (catalog.isShared() && (returns || grows)) {
            statements.add(TenantUsage.requireQuota(row.tenant(), false));
        }
        if (checkpoint != null) {
            statements.add(Statement.of(
                    "UPDATE sandboxes SET resumed_from = NULL, checkpoint = " + SandboxTable.EXISTING_CHECKPOINT
                            + " WHERE id = ?",
                    checkpoint,
                    row.id()));
        }
        return statements;
    }

    private static List<Statement> resizing(String id, SandboxSpec spec) {
        String size =
                "%d vCPU, %d MiB of memory, %d MiB of disk".formatted(spec.cpus(), spec.memoryMib(), spec.diskMib());
        var statements = new ArrayList<>(EventTable.append(id, "resized", size));
        statements.add(Statement.of(
                "UPDATE sandboxes SET cpus = ?, memory_mib = ?, disk_mib = ? WHERE id = ?",
                spec.cpus(),
                spec.memoryMib(),
                spec.diskMib(),
                id));
        return statements;
    }

    /**
     * Appends an event about a boot, and adds its detail to the sandbox's notice if it still runs on that machine. No
     * decision depends on such a notice, so the epoch stays.
     */
    public void report(String id, String machine, String kind, String detail) {
        var statements = new ArrayList<>(EventTable.append(id, kind, detail));
        statements.add(Statement.of(
                "UPDATE sandboxes SET notice = COALESCE(notice || '; ', '') || ?"
                        + " WHERE id = ? AND machine = ? AND state = 'running'",
                detail,
                id,
                machine));
        catalog.write(statements);
    }

    /**
     * Marks a host's sandboxes as {@link Lost}, within the transaction that ends its lease. Those that are suspended to
     * a snapshot in the bucket stay as they are, since any host can resume them.
     */
    public static void markLost(Connection connection, String host) throws SQLException {
        changeAll(
                connection,
                host,
                "NOT (" + StatusColumns.IS_LOST + ") AND NOT " + HAS_STORED_SNAPSHOT,
                StatusColumns.SET_LOST);
    }

    /** Gives a host's lost sandboxes their earlier status back, within the transaction that starts its new lease. */
    public static void unmarkLost(Connection connection, String host) throws SQLException {
        changeAll(connection, host, StatusColumns.IS_LOST, StatusColumns.UNSET_LOST);
    }

    private static void changeAll(Connection connection, String host, String condition, String assignments)
            throws SQLException {
        // Lock tenants before sandboxes, as every other write does.
        Statement.of(
                        "SELECT 1 FROM tenants WHERE id IN (SELECT tenant FROM sandboxes WHERE host = ? AND "
                                + condition + ") ORDER BY id FOR NO KEY UPDATE",
                        host)
                .run(connection);
        var update = Statement.of(
                "UPDATE sandboxes SET epoch = epoch + 1, " + assignments + " WHERE host = ? AND " + condition
                        + " RETURNING id, state",
                host);
        for (var changed : update.query(connection, row -> Map.entry(row.getString(1), row.getString(2)))) {
            UsageSpans.update(connection, changed.getKey());
            Catalog.runAll(
                    connection,
                    Cause.of(Cause.Type.LEASE)
                            .call(() -> EventTable.append(changed.getKey(), changed.getValue(), null)));
        }
    }
}
