package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;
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
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads and inserts rows of the tables {@code sandboxes} and {@code sandbox_labels}. */
@Singleton
public final class SandboxTable {
    static final LabelTable LABELS = new LabelTable("sandbox_labels", "sandbox");

    /** Gives the checkpoint's id, or NULL if it has been deleted in the meantime. */
    static final String EXISTING_CHECKPOINT = "(SELECT id FROM checkpoints WHERE id = ?)";

    /** The conditions of a listing. An empty list of states matches every state. */
    public record Filter(
            Map<String, String> labels,
            List<String> states,
            Optional<String> template,
            Optional<String> lineage,
            Optional<Instant> createdFrom,
            boolean newestFirst) {}

    private final Catalog catalog;
    private final SandboxChanges changes;

    public SandboxTable(Catalog catalog, SandboxChanges changes) {
        this.catalog = catalog;
        this.changes = changes;
    }

    /** Inserts new, running sandboxes of one tenant in one transaction, which then runs {@code more}. */
    public void insert(List<SandboxRow> rows, Statement... more) {
        var statements = new ArrayList<Statement>();
        for (SandboxRow row : rows) {
            var request = row.request();
            var status = StatusColumns.of(row.status());
            statements.addAll(requireFreeName(row.tenant(), row.name()));
            statements.add(row.spec()
                    .addTo(new Insert("sandboxes"))
                    .set("id", row.id())
                    .set("name", row.name())
                    .set("tenant", row.tenant())
                    .set("host", row.ownership().host())
                    .set("epoch", row.ownership().epoch())
                    .set("state", status.state())
                    .set("machine", status.machine())
                    .set("notice", status.notice())
                    .set("lineage", row.ancestry().lineage())
                    .set("checkpoint", EXISTING_CHECKPOINT, row.ancestry().checkpoint())
                    .set("forked_from", row.ancestry().forkedFrom())
                    .set("labels", Columns.json(row.labels()))
                    .set("policy", row.policy())
                    .set("network", row.network())
                    .set("ingress", row.ingress())
                    .set("created_at", Columns.millis(row.createdAt()))
                    .set("expires_at", Columns.millis(row.expiresAt()))
                    .set("idempotency_key", request == null ? null : request.idempotencyKey())
                    .set("request_digest", request == null ? null : request.requestDigest())
                    .statement());
            statements.addAll(LABELS.inserts(row.tenant(), row.id(), row.labels()));
            statements.add(UsageSpans.begin(row));
            statements.addAll(
                    EventTable.append(row.id(), "created", row.ancestry().forkedFrom()));
        }
        statements.addAll(List.of(more));
        if (catalog.isShared()) {
            statements.add(TenantUsage.requireQuota(rows.getFirst().tenant(), true));
        }
        try {
            catalog.writeAsOwner(statements);
        } finally {
            rows.forEach(row -> changes.report(row.tenant(), row.id()));
        }
    }

    /** The statements that fail if the name is taken, and keep others from taking it until the transaction ends. */
    static List<Statement> requireFreeName(TenantId tenant, @Nullable String name) {
        if (name == null) {
            return List.of();
        }
        var free = Statement.of(
                "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM sandboxes WHERE tenant = ? AND name = ?)", tenant, name);
        return List.of(CheckpointTable.lockTenant(tenant), free.orElse(() -> nameTaken(name)));
    }

    public static FirepitException nameTaken(String name) {
        return FirepitException.inField(
                NAME_TAKEN, "name", "a sandbox is called '%s' already; choose another name".formatted(name));
    }

    public Optional<String> idOfName(TenantId tenant, String name) {
        var select = Statement.of("SELECT id FROM sandboxes WHERE tenant = ? AND name = ?", tenant, name);
        return catalog.query(select, row -> row.getString(1)).stream().findFirst();
    }

    /** Those of these names that are taken. There must be at least one. */
    public Set<String> namesAmong(TenantId tenant, List<String> names) {
        var select = Statement.of(
                "SELECT name FROM sandboxes WHERE tenant = ? AND name IN (" + PageQuery.placeholders(names) + ")",
                tenant);
        select.values().addAll(names);
        return Set.copyOf(catalog.query(select, row -> row.getString(1)));
    }

    /** The ownership of a sandbox that this host is creating. */
    public SandboxRow.Ownership newOwnership() {
        return new SandboxRow.Ownership(catalog.host(), 1, null);
    }

    public boolean isOwn(SandboxRow row) {
        return row.ownership().host().equals(catalog.host());
    }

    /** An update of one sandbox that fails the transaction if the epoch has changed since the row was read. */
    static Statement fenced(SandboxRow row, String sql, @Nullable Object... values) {
        var statement = Statement.of(sql + " WHERE id = ? AND epoch = ?", values);
        statement.values().addAll(List.of(row.id(), row.ownership().epoch()));
        return statement.orElse(() -> moved(row.id()));
    }

    /** Locks the row, and fails the transaction if the sandbox has changed its status since the row was read. */
    public static Statement unchangedSince(SandboxRow row) {
        return fenced(row, "UPDATE sandboxes SET epoch = epoch");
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
                row.ownership().epoch(),
                row.ownership().host()));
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

    /** Fails if a write would fail now. Call it before a step that is costly or can't be undone. */
    public void requireWritable() {
        catalog.requireUnlocked();
    }

    /** Finds a sandbox of any tenant. */
    public Optional<SandboxRow> find(String id) {
        return select("id = ?", id).stream().findFirst();
    }

    /** A page of this host's sandboxes, in the order of their ids. */
    public List<SandboxRow> listOwned(String after, int limit) {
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

    /** The page of sandboxes after the id {@code after}, or the first page if that is empty. */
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

    /** Those of these sandboxes that have a lifecycle policy. There must be at least one id. */
    public List<SandboxRow> withPolicyAmong(List<String> ids) {
        return select("id IN (" + PageQuery.placeholders(ids) + ") AND policy IS NOT NULL", ids.toArray());
    }

    /** In a fleet, a text that changes with the set of rows in {@link #withMachine}, and with any status or policy. */
    public String digestOfOwnMachines() {
        var select = Statement.of(
                "SELECT md5(COALESCE(string_agg(concat_ws(' ', id, epoch, policy), ' ' ORDER BY id), ''))"
                        + " FROM sandboxes WHERE host = ? AND machine IS NOT NULL",
                catalog.host());
        return catalog.query(select, row -> row.getString(1)).getFirst();
    }

    public List<SandboxRow> withMachine() {
        return select("host = ? AND machine IS NOT NULL", catalog.host());
    }

    public List<SandboxRow> pausedByHost() {
        return select("host = ? AND " + StatusColumns.IS_PAUSED_BY_HOST, catalog.host());
    }

    public List<SandboxRow> parked() {
        return select("host = ? AND " + StatusColumns.IS_PARKED, catalog.host());
    }

    /** The total memory of the parked sandboxes that a host has yet to resume. */
    public long parkedMib(String host) {
        var sum = Statement.of(
                "SELECT SUM(memory_mib) FROM sandboxes WHERE host = ? AND " + StatusColumns.IS_PARKED, host);
        return catalog.query(sum, row -> row.getLong(1)).getFirst();
    }

    /** The expired sandboxes of this host, and those whose own host is lost or gone, with the oldest first. */
    public List<SandboxRow> expiredBy(Instant now, int limit) {
        // The policy is matched as text, since a cast of one damaged row would fail the whole query.
        String orphaned = catalog.isShared()
                ? " OR NOT EXISTS (SELECT 1 FROM hosts h WHERE h.id = host AND NOT lost) AND (state <> 'lost' OR COALESCE(policy, '') NOT LIKE '%\"onExpiry\":\"suspend%')"
                : "";
        return select(
                "expires_at <= ? AND (host = ?" + orphaned + ") ORDER BY expires_at LIMIT ?",
                now.toEpochMilli(),
                catalog.host(),
                limit);
    }

    /** The first time after this one at which any sandbox expires. */
    public Optional<Instant> firstExpiryAfter(Instant time) {
        var select = Statement.of(
                "SELECT expires_at FROM sandboxes WHERE expires_at > ? ORDER BY expires_at LIMIT 1",
                time.toEpochMilli());
        return catalog.query(select, row -> Instant.ofEpochMilli(row.getLong(1))).stream()
                .findFirst();
    }

    private List<SandboxRow> select(String condition, Object... values) {
        return catalog.query(Statement.of("SELECT * FROM sandboxes WHERE " + condition, values), SandboxTable::read);
    }

    static SandboxRow read(ResultSet row) throws SQLException {
        String key = row.getString("idempotency_key");
        return new SandboxRow(
                TenantId.read(row),
                row.getString("id"),
                row.getString("name"),
                new SandboxRow.Ownership(row.getString("host"), row.getLong("epoch"), row.getString("resumed_from")),
                StatusColumns.read(row),
                SandboxSpec.read(row),
                new SandboxRow.Ancestry(
                        row.getString("lineage"), row.getString("checkpoint"), row.getString("forked_from")),
                Columns.map(row, "labels"),
                row.getString("policy"),
                row.getString("network"),
                row.getString("ingress"),
                Instant.ofEpochMilli(row.getLong("created_at")),
                Columns.time(row, "expires_at"),
                key == null ? null : new SandboxRow.IdempotentRequest(key, row.getString("request_digest")));
    }
}
