package dev.firepit.catalog;

import static dev.firepit.catalog.Catalog.HOST;

import dev.firepit.catalog.Catalog.Statement;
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
            Optional<Instant> createdFrom,
            boolean newestFirst) {}

    private final Catalog catalog;

    SandboxTable(Catalog catalog) {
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
                    .set("host", HOST)
                    .set("epoch", 1)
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
        catalog.write(statements);
    }

    public void setStatus(String id, SandboxRow.Status status) {
        write(
                id,
                status.state(),
                status.failure() != null ? status.failure() : status.notice(),
                statusUpdate(id, status));
    }

    public void setStatusAndCheckpoint(String id, SandboxRow.Status status, String checkpoint) {
        write(id, "rolled_back", checkpoint, statusUpdate(id, status), checkpointUpdate(id, checkpoint));
    }

    /** The event goes first, since it takes its tenant from the row. */
    private void write(String id, String event, @Nullable String detail, Statement... changes) {
        var statements = new ArrayList<>(EventTable.append(id, event, detail));
        statements.addAll(List.of(changes));
        catalog.write(statements);
    }

    private static Statement statusUpdate(String id, SandboxRow.Status status) {
        return Statement.of(
                "UPDATE sandboxes SET state = ?, machine = ?, snapshot = ?, failure = ?, notice = ?, resume_as = ?"
                        + " WHERE id = ?",
                status.state(),
                status.machine(),
                status.snapshot(),
                status.failure(),
                status.notice(),
                status.resumeAs(),
                id);
    }

    static Statement checkpointUpdate(String id, String checkpoint) {
        return Statement.of(
                "UPDATE sandboxes SET checkpoint = " + EXISTING_CHECKPOINT + " WHERE id = ?", checkpoint, id);
    }

    public void setPolicy(TenantId tenant, String id, @Nullable String policy) {
        catalog.write(Statement.of("UPDATE sandboxes SET policy = ? WHERE id = ? AND tenant = ?", policy, id, tenant));
    }

    public void setNetwork(TenantId tenant, String id, @Nullable String network) {
        catalog.write(
                Statement.of("UPDATE sandboxes SET network = ? WHERE id = ? AND tenant = ?", network, id, tenant));
    }

    public void setIngress(TenantId tenant, String id, @Nullable String ingress) {
        catalog.write(
                Statement.of("UPDATE sandboxes SET ingress = ? WHERE id = ? AND tenant = ?", ingress, id, tenant));
    }

    public void setExpiry(TenantId tenant, String id, @Nullable Instant expiresAt) {
        catalog.write(Statement.of(
                "UPDATE sandboxes SET expires_at = ? WHERE id = ? AND tenant = ?",
                Columns.millis(expiresAt),
                id,
                tenant));
    }

    /** For a step that can't be undone, and must come before its write. */
    public void requireUnlocked() {
        catalog.requireUnlocked();
    }

    public void delete(String id) {
        write(id, "deleted", null, Statement.of("DELETE FROM sandboxes WHERE id = ?", id));
    }

    public Optional<SandboxRow> find(TenantId tenant, String id) {
        return select("id = ?", id).stream()
                .filter(row -> row.tenant().equals(tenant))
                .findFirst();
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
        var search = Search.labelled("sandboxes", tenant, LABELS, filter.labels)
                .oneOf("state", filter.states)
                .equal("template", filter.template);
        filter.createdFrom.ifPresent(time -> search.where("t.created_at >= ?", time.toEpochMilli()));
        return catalog.query(search.page(after, limit, filter.newestFirst), SandboxTable::read);
    }

    public List<String> ids() {
        return catalog.query(Statement.of("SELECT id FROM sandboxes"), row -> row.getString(1));
    }

    public List<SandboxRow> withMachineAndPolicy() {
        return select("host = ? AND machine IS NOT NULL AND policy IS NOT NULL", HOST);
    }

    public List<SandboxRow> withMachine() {
        return select("host = ? AND machine IS NOT NULL", HOST);
    }

    public List<SandboxRow> pausedWithNotice() {
        return select("host = ? AND machine IS NOT NULL AND state = 'paused' AND notice IS NOT NULL", HOST);
    }

    public List<SandboxRow> parked() {
        return select("host = ? AND resume_as IS NOT NULL", HOST);
    }

    public List<SandboxRow> expiredBy(Instant now) {
        return select("expires_at <= ? ORDER BY expires_at LIMIT 100", now.toEpochMilli());
    }

    private List<SandboxRow> select(String condition, Object... values) {
        return catalog.query(Statement.of("SELECT * FROM sandboxes WHERE " + condition, values), SandboxTable::read);
    }

    private static SandboxRow read(ResultSet row) throws SQLException {
        String key = row.getString("idempotency_key");
        return new SandboxRow(
                TenantId.read(row),
                row.getString("id"),
                new SandboxRow.Status(
                        row.getString("state"),
                        row.getString("machine"),
                        row.getString("snapshot"),
                        row.getString("failure"),
                        row.getString("notice"),
                        row.getString("resume_as")),
                Shape.read(row),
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
