package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The writes to a sandbox that depend on what its row holds. Each locks the row, lets the caller decide, and writes in
 * the same transaction, so nothing can change in between, on this host or another.
 *
 * <p>The caller's functions hold up other writers and may be run again, so they must be quick and change nothing. One
 * that throws undoes the transaction.
 */
@Singleton
public final class SandboxUpdates {
    /** The columns that a client may change in any state, without waiting for an operation that is under way. */
    public record Options(
            @Nullable Instant expiresAt,
            @Nullable String policy,
            @Nullable String ingress) {
        public static Options of(SandboxRow row) {
            return new Options(row.expiresAt(), row.policy(), row.ingress());
        }

        public Options withExpiry(@Nullable Instant time) {
            return new Options(time, policy, ingress);
        }

        public Options withPolicy(@Nullable String column) {
            return new Options(expiresAt, column, ingress);
        }

        public Options withIngress(@Nullable String column) {
            return new Options(expiresAt, policy, column);
        }
    }

    /** All that a client's update may change. */
    public record Edit(Options options, @Nullable String name, Map<String, String> labels) {}

    /** The row as it was when it was deleted, and the snapshot of each checkpoint that went with it. */
    public record Deleted(SandboxRow row, List<String> checkpointSnapshots) {}

    private final Catalog catalog;
    private final SandboxChanges changes;

    public SandboxUpdates(Catalog catalog, SandboxChanges changes) {
        this.catalog = catalog;
        this.changes = changes;
    }

    /** Returns the row as this write left it, or nothing if there is no such sandbox. */
    public Optional<SandboxRow> setOptions(TenantId tenant, String id, Function<SandboxRow, Options> change) {
        Catalog.Work<Optional<SandboxRow>> write = connection -> {
            Optional<SandboxRow> row = lock(connection, tenant, id);
            if (row.isEmpty()) {
                return row;
            }
            writeOptions(connection, id, change.apply(row.get()));
            return read(connection, id);
        };
        return changes.reporting(tenant, id, () -> catalog.transact(write));
    }

    /** Like {@link #setOptions}, for a client's update, which gets an event if it changes anything. */
    public Optional<SandboxRow> edit(TenantId tenant, String id, Function<SandboxRow, Edit> change) {
        Catalog.Work<Optional<SandboxRow>> write = connection -> {
            Optional<SandboxRow> row = lockWithTenant(connection, tenant, id);
            if (row.isEmpty()) {
                return row;
            }
            Edit edit = change.apply(row.get());
            writeOptions(connection, id, edit.options);
            Catalog.runAll(connection, statements(row.get(), edit));
            if (!edit.labels.equals(row.get().labels())) {
                UsageSpans.update(connection, id);
            }
            return read(connection, id);
        };
        return changes.reporting(tenant, id, () -> catalog.transact(write));
    }

    /** The statements for an edit's name, labels and event. */
    private static List<Statement> statements(SandboxRow row, Edit edit) {
        var statements = new ArrayList<Statement>();
        var changed = new ArrayList<String>();
        if (!Objects.equals(edit.name, row.name())) {
            changed.add("name");
            statements.addAll(SandboxTable.requireFreeName(row.tenant(), edit.name));
            statements.add(Statement.of("UPDATE sandboxes SET name = ? WHERE id = ?", edit.name, row.id()));
        }
        if (!edit.labels.equals(row.labels())) {
            changed.add("labels");
            statements.add(
                    Statement.of("UPDATE sandboxes SET labels = ? WHERE id = ?", Columns.json(edit.labels), row.id()));
            statements.add(Statement.of("DELETE FROM sandbox_labels WHERE sandbox = ?", row.id()));
            statements.addAll(SandboxTable.LABELS.inserts(row.tenant(), row.id(), edit.labels));
        }
        Instant expiry = edit.options.expiresAt;
        boolean newExpiry = !Objects.equals(expiry, row.expiresAt());
        if (newExpiry) {
            changed.add("expiresAt");
        }
        if (!Objects.equals(edit.options.policy, row.policy())) {
            changed.add("policy");
        }
        if (!Objects.equals(edit.options.ingress, row.ingress())) {
            changed.add("ingress");
        }
        if (!changed.isEmpty()) {
            Map<String, String> details =
                    newExpiry && expiry != null ? Map.of("expiresAt", expiry.toString()) : Map.of();
            statements.addAll(EventTable.append(row.id(), "updated", String.join(", ", changed), details));
        }
        return statements;
    }

    /**
     * Deletes the sandbox, and those of its checkpoints that have one of these retentions. Returns nothing if there is
     * no such sandbox, or it fails the test.
     */
    public Optional<Deleted> deleteIf(
            TenantId tenant, String id, Predicate<SandboxRow> test, Set<Retention> checkpoints) {
        Catalog.Work<Optional<Deleted>> write = connection -> {
            Optional<SandboxRow> row = lockWithTenant(connection, tenant, id).filter(test);
            if (row.isEmpty()) {
                return Optional.empty();
            }
            // The event goes first, since it takes its tenant from the row.
            Catalog.runAll(connection, EventTable.append(id, "deleted", null));
            Statement.of("DELETE FROM sandboxes WHERE id = ?", id).run(connection);
            UsageSpans.end(id).run(connection);
            HistoryTable.markIfOrphaned(id).run(connection);
            return Optional.of(new Deleted(row.get(), CheckpointTable.deleteAll(connection, row.get(), checkpoints)));
        };
        return changes.reporting(tenant, id, () -> catalog.transactAsOwner(write));
    }

    /** Every write locks a tenant before its sandboxes, so that none deadlocks with another. */
    static Optional<SandboxRow> lockWithTenant(Connection connection, TenantId tenant, String id) throws SQLException {
        CheckpointTable.lockTenant(tenant).run(connection);
        return lock(connection, tenant, id);
    }

    /** Reads the row, and keeps others from changing it until the transaction ends. */
    static Optional<SandboxRow> lock(Connection connection, TenantId tenant, String id) throws SQLException {
        // SQLite has no SELECT FOR UPDATE, but an update that changes nothing takes the lock in both databases.
        var lock = Statement.of("UPDATE sandboxes SET epoch = epoch WHERE id = ? AND tenant = ?", id, tenant);
        return lock.run(connection) ? read(connection, id) : Optional.empty();
    }

    private static Optional<SandboxRow> read(Connection connection, String id) throws SQLException {
        return Statement.of("SELECT * FROM sandboxes WHERE id = ?", id).query(connection, SandboxTable::read).stream()
                .findFirst();
    }

    static void writeOptions(Connection connection, String id, Options options) throws SQLException {
        Statement.of(
                        "UPDATE sandboxes SET expires_at = ?, policy = ?, ingress = ? WHERE id = ?",
                        Columns.millis(options.expiresAt),
                        options.policy,
                        options.ingress,
                        id)
                .run(connection);
    }
}
