package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.error.ErrorCode.SANDBOX_MOVED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.LabelTable;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The tables {@code sandboxes} and {@code sandbox_labels}. */
@Singleton
public final class SandboxTable {
    private static final LabelTable LABELS = new LabelTable("sandbox_labels", "sandbox");

    /** NULL if the checkpoint was deleted in the meantime. */
    private static final String EXISTING_CHECKPOINT = "(SELECT id FROM checkpoints WHERE id = ?)";

    /** What a listing is narrowed to. No states means any. */
    public record Filter(
            Map<String, String> labels,
            List<String> states,
            Optional<String> template,
            Optional<String> lineage,
            Optional<Instant> createdFrom,
            boolean newestFirst) {}

    private final Catalog catalog;

    public SandboxTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Inserts all or none. */
    public void insert(List<SandboxRow> rows) {
        var statements = new ArrayList<Statement>();
        for (SandboxRow row : rows) {
            var replay = row.replay();
            statements.add(row.shape()
                    .addTo(new Insert("sandboxes"))
                    .set("id", row.id())
                    .set("tenant", row.tenant())
                    .set("host", row.tenure().host())
                    .set("epoch", row.tenure().epoch())
                    .set("state", row.status().state())
                    .set("machine", row.status().machine())
                    .set("notice", row.status().notice())
                    .set("lineage", row.descent().lineage())
                    .set("checkpoint", EXISTING_CHECKPOINT, row.descent().checkpoint())
                    .set("forked_from", row.descent().forkedFrom())
                    .set("labels", Columns.json(row.labels()))
                    .set("policy", row.policy())
                    .set("network", row.network())
                    .set("ingress", row.ingress())
                    .set("created_at", Columns.millis(row.createdAt()))
                    .set("expires_at", Columns.millis(row.expiresAt()))
                    .set("idempotency_key", replay == null ? null : replay.idempotencyKey())
                    .set("request_digest", replay == null ? null : replay.requestDigest())
                    .statement());
            statements.addAll(LABELS.inserts(row.tenant(), row.id(), row.labels()));
            statements.addAll(
                    EventTable.append(row.id(), "created", row.descent().forkedFrom()));
        }
        if (catalog.isShared()) {
            statements.add(TenantUsage.requireQuota(rows.getFirst().tenant(), true));
        }
        catalog.writeAsOwner(statements);
    }

    /** For a sandbox that this host makes. */
    public SandboxRow.Tenure newTenure() {
        return new SandboxRow.Tenure(catalog.host(), 1, null);
    }

    public boolean isOwn(SandboxRow row) {
        return row.tenure().host().equals(catalog.host());
    }

    /** Makes the sandbox this host's, unless it has changed since the row was read. */
    public void setStatus(SandboxRow row, SandboxRow.Status status) {
        catalog.writeAsOwner(statusChange(row, status));
    }

    List<Statement> statusChange(SandboxRow row, SandboxRow.Status status) {
        return change(row, status, status.state(), status.failure() != null ? status.failure() : status.notice());
    }

    public void setStatusAndCheckpoint(SandboxRow row, SandboxRow.Status status, String checkpoint) {
        List<Statement> statements = change(row, status, "rolled_back", checkpoint);
        statements.add(Statement.of(
                "UPDATE sandboxes SET resumed_from = NULL, checkpoint = " + EXISTING_CHECKPOINT + " WHERE id = ?",
                checkpoint,
                row.id()));
        catalog.writeAsOwner(statements);
    }

    private List<Statement> change(SandboxRow row, SandboxRow.Status status, String event, @Nullable String detail) {
        var statements = new ArrayList<>(EventTable.append(row.id(), event, detail));
        if (catalog.isShared() && row.status().snapshot() != null && status.snapshot() == null) {
            // So that the snapshot isn't published between the next two statements.
            statements.add(Statement.of("SELECT 1 FROM sandboxes WHERE id = ? FOR NO KEY UPDATE", row.id()));
            statements.add(Statement.of(
                    "UPDATE sandboxes SET resumed_from = snapshot WHERE id = ? AND EXISTS (SELECT 1 FROM stored_snapshots WHERE id = snapshot AND contents IS NOT NULL)",
                    row.id()));
        }
        statements.add(fenced(
                row,
                "UPDATE sandboxes SET state = ?, machine = ?, snapshot = ?, failure = ?, notice = ?, resume_as = ?,"
                        + " lost_as = NULL, host = ?, epoch = epoch + 1",
                status.state(),
                status.machine(),
                status.snapshot(),
                status.failure(),
                status.notice(),
                status.resumeAs(),
                catalog.host()));
        if (catalog.isShared()
                && status.state().equals("running")
                && row.status().resumeAs() == null
                && !row.status().state().matches("running|paused")) {
            statements.add(TenantUsage.requireQuota(row.tenant(), false));
        }
        return statements;
    }

    /** A change of the one sandbox, which fails the write if that has another epoch by now. */
    private static Statement fenced(SandboxRow row, String sql, @Nullable Object... values) {
        var statement = Statement.of(sql + " WHERE id = ? AND epoch = ?", values);
        statement.values().addAll(List.of(row.id(), row.tenure().epoch()));
        return statement.orElse(() -> moved(row.id()));
    }

    public static FirepitException moved(String id) {
        return new FirepitException(
                SANDBOX_MOVED,
                "sandbox %s has just passed to another host, or been lost or deleted; try again".formatted(id));
    }

    /** Gives a suspended sandbox to another host, unless it has changed or been given away since the row was read. */
    public boolean assign(SandboxRow row, String host) {
        return catalog.write(Statement.of(
                "UPDATE sandboxes SET host = ? WHERE id = ? AND epoch = ? AND host = ?",
                host,
                row.id(),
                row.tenure().epoch(),
                row.tenure().host()));
    }

    static Statement checkpointUpdate(SandboxRow row, String checkpoint) {
        return fenced(row, "UPDATE sandboxes SET checkpoint = " + EXISTING_CHECKPOINT, checkpoint);
    }

    /** Returns false, and changes nothing, if the sandbox is gone or its policy has changed since the row was read. */
    public boolean compareAndSetNetwork(SandboxRow row, @Nullable String network) {
        return catalog.write(Statement.of(
                "UPDATE sandboxes SET network = ? WHERE id = ? AND COALESCE(network, '') = ?",
                network,
                row.id(),
                requireNonNullElse(row.network(), "")));
    }

    /** For a step that can't be undone, and must come before its write. */
    public void requireUnlocked() {
        catalog.requireUnlocked();
    }

    /** Whoever's it is. */
    public Optional<SandboxRow> find(String id) {
        return select("id = ?", id).stream().findFirst();
    }

    /** This host's, in the order of their ids. */
    public List<SandboxRow> own(String after, int limit) {
        return select("host = ? AND id > ? ORDER BY id LIMIT ?", catalog.host(), after, limit);
    }

    public Optional<SandboxRow> find(TenantId tenant, String id) {
        return find(id).filter(row -> row.tenant().equals(tenant));
    }

    public Optional<TenantId> tenantOf(String id) {
        return catalog.query(Statement.of("SELECT tenant FROM sandboxes WHERE id = ?", id), TenantId::read).stream()
                .findFirst();
    }

    public Optional<SandboxRow> findByIdempotencyKey(TenantId tenant, String key) {
        return select("tenant = ? AND idempotency_key = ?", tenant, key).stream()
                .findFirst();
    }

    /** Those that come after the id {@code after}, or from the start if that is empty. */
    public List<SandboxRow> list(TenantId tenant, Filter filter, String after, int limit) {
        var search = PageQuery.labelled("sandboxes", tenant, LABELS, filter.labels)
                .oneOf("state", filter.states)
                .equal("template", filter.template)
                .equal("lineage", filter.lineage);
        filter.createdFrom.ifPresent(time -> search.where("t.created_at >= ?", time.toEpochMilli()));
        return catalog.query(search.page(after, limit, filter.newestFirst), SandboxTable::read);
    }

    public List<String> ids() {
        return catalog.query(Statement.of("SELECT id FROM sandboxes"), row -> row.getString(1));
    }

    public List<SandboxRow> withMachineAndPolicy() {
        return select("host = ? AND machine IS NOT NULL AND policy IS NOT NULL", catalog.host());
    }

    public List<SandboxRow> withMachine() {
        return select("host = ? AND machine IS NOT NULL", catalog.host());
    }

    public List<SandboxRow> pausedWithNotice() {
        return select("host = ? AND machine IS NOT NULL AND state = 'paused' AND notice IS NOT NULL", catalog.host());
    }

    public List<SandboxRow> parked() {
        return select("host = ? AND resume_as IS NOT NULL", catalog.host());
    }

    /** The memory of the sandboxes that a host is yet to resume. */
    public long parkedMib(String host) {
        var sum = Statement.of("SELECT SUM(memory_mib) FROM sandboxes WHERE host = ? AND resume_as IS NOT NULL", host);
        return catalog.query(sum, row -> row.getLong(1)).getFirst();
    }

    /** This host's, and those that have no host to see to them. */
    public List<SandboxRow> expiredBy(Instant now) {
        // The policy is matched as text, since a cast of one damaged row would fail the whole query.
        String orphaned = catalog.isShared()
                ? " OR NOT EXISTS (SELECT 1 FROM hosts h WHERE h.id = host AND NOT lost) AND (state <> 'lost' OR COALESCE(policy, '') NOT LIKE '%\"onExpiry\":\"suspend%')"
                : "";
        return select(
                "expires_at <= ? AND (host = ?" + orphaned + ") ORDER BY expires_at LIMIT 100",
                now.toEpochMilli(),
                catalog.host());
    }

    private List<SandboxRow> select(String condition, Object... values) {
        return catalog.query(Statement.of("SELECT * FROM sandboxes WHERE " + condition, values), SandboxTable::read);
    }

    static SandboxRow read(ResultSet row) throws SQLException {
        String key = row.getString("idempotency_key");
        return new SandboxRow(
                TenantId.read(row),
                row.getString("id"),
                new SandboxRow.Tenure(row.getString("host"), row.getLong("epoch"), row.getString("resumed_from")),
                new SandboxRow.Status(
                        row.getString("state"),
                        row.getString("machine"),
                        row.getString("snapshot"),
                        row.getString("failure"),
                        row.getString("notice"),
                        row.getString("resume_as")),
                SandboxSpec.read(row),
                new SandboxRow.Descent(
                        row.getString("lineage"), row.getString("checkpoint"), row.getString("forked_from")),
                Columns.map(row, "labels"),
                row.getString("policy"),
                row.getString("network"),
                row.getString("ingress"),
                Instant.ofEpochMilli(row.getLong("created_at")),
                Columns.time(row, "expires_at"),
                key == null ? null : new SandboxRow.Replay(key, row.getString("request_digest")));
    }
}
