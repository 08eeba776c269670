package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The table {@code webhooks}. Each write first locks the tenant, as the append of an event does, so no delivery is
 * queued for a webhook that is being disabled or deleted.
 */
@Singleton
public final class WebhookTable {
    /** A webhook. With no kinds, it gets every event. */
    public record Row(
            TenantId tenant,
            String id,
            @Nullable String name,
            String url,
            String format,
            List<String> kinds,
            boolean enabled,
            SealedSecrets secrets,
            Instant createdAt) {

        public Row withSecrets(SealedSecrets changed) {
            return new Row(tenant, id, name, url, format, kinds, enabled, changed, createdAt);
        }

        public Row disabled() {
            return new Row(tenant, id, name, url, format, kinds, false, secrets, createdAt);
        }
    }

    /** The signing secret, and the one that its last rotation replaced. */
    public record SealedSecrets(
            String current,
            @Nullable String previous,
            @Nullable Instant rotatedAt) {}

    /** How a webhook's deliveries are going. {@code lastFailure} is null if the last attempt succeeded. */
    public record Health(
            long pending,
            long failed,
            long dropped,
            @Nullable Instant lastAttemptAt,
            @Nullable String lastFailure) {}

    private final Catalog catalog;
    private final ChangeNotifier changes;

    WebhookTable(Catalog catalog, ChangeNotifier changes) {
        this.catalog = catalog;
        this.changes = changes;
    }

    public void insert(Row row, int maxPerTenant, Supplier<FirepitException> tooMany) {
        changes.write(
                ChangeNotifier.Topic.WEBHOOKS,
                List.of(
                        CheckpointTable.lockTenant(row.tenant),
                        Statement.of(
                                        "SELECT 1 WHERE (SELECT COUNT(*) FROM webhooks WHERE tenant = ?) < ?",
                                        row.tenant,
                                        maxPerTenant)
                                .orElse(tooMany),
                        columns(row).statement()));
    }

    /**
     * Returns the changed row, or nothing if there is no such webhook. If that is disabled, its pending deliveries
     * fail. The change may be run more than once, so it must be quick and have no side effects.
     */
    public Optional<Row> update(TenantId tenant, String id, UnaryOperator<Row> change) {
        return catalog.transact(connection -> {
            CheckpointTable.lockTenant(tenant).run(connection);
            Optional<Row> changed = select(tenant, id).query(connection, WebhookTable::read).stream()
                    .findFirst()
                    .map(change);
            if (changed.isPresent()) {
                columns(changed.get()).replacing("id").run(connection);
                if (!changed.get().enabled) {
                    DeliveryTable.failPending(id).run(connection);
                }
            }
            return changed;
        });
    }

    public void delete(TenantId tenant, String id, Supplier<FirepitException> missing) {
        changes.write(
                ChangeNotifier.Topic.WEBHOOKS,
                List.of(
                        CheckpointTable.lockTenant(tenant),
                        Statement.of("DELETE FROM webhooks WHERE tenant = ? AND id = ?", tenant, id)
                                .orElse(missing)));
    }

    public Optional<Row> find(TenantId tenant, String id) {
        return catalog.query(select(tenant, id), WebhookTable::read).stream().findFirst();
    }

    public List<Row> list(TenantId tenant) {
        return catalog.query(
                Statement.of("SELECT * FROM webhooks WHERE tenant = ? ORDER BY created_at, id", tenant),
                WebhookTable::read);
    }

    /** The enabled webhooks of all tenants that have a delivery which is due, or being sent. */
    public List<Row> withDeliveriesDue(Instant now) {
        return catalog.query(Statement.of("""
                SELECT * FROM webhooks w WHERE enabled = 1 AND
                    (SELECT MIN(due_at) FROM webhook_deliveries WHERE webhook = w.id AND due_at IS NOT NULL) <= ?
                """, now.toEpochMilli()), WebhookTable::read);
    }

    /** Whether any tenant has a webhook. */
    public boolean any() {
        return catalog.exists(Statement.of("SELECT 1 FROM webhooks LIMIT 1"));
    }

    public Health health(String id) {
        var select = Statement.of("""
                SELECT dropped, last_attempt_at, last_failure,
                    (SELECT COUNT(*) FROM webhook_deliveries WHERE webhook = w.id AND state = 'pending') AS pending,
                    (SELECT COUNT(*) FROM webhook_deliveries WHERE webhook = w.id AND state = 'failed') AS failed
                FROM webhooks w WHERE id = ?
                """, id);
        List<Health> found = catalog.query(
                select,
                row -> new Health(
                        row.getLong("pending"),
                        row.getLong("failed"),
                        row.getLong("dropped"),
                        Columns.time(row, "last_attempt_at"),
                        row.getString("last_failure")));
        return found.isEmpty() ? new Health(0, 0, 0, null, null) : found.getFirst();
    }

    private static Statement select(TenantId tenant, String id) {
        return Statement.of("SELECT * FROM webhooks WHERE tenant = ? AND id = ?", tenant, id);
    }

    private static Insert columns(Row row) {
        return new Insert("webhooks")
                .set("id", row.id)
                .set("tenant", row.tenant)
                .set("name", row.name)
                .set("url", row.url)
                .set("format", row.format)
                .set("kinds", row.kinds.isEmpty() ? "" : " " + String.join(" ", row.kinds) + " ")
                .set("enabled", row.enabled ? 1 : 0)
                .set("sealed_secret", row.secrets.current)
                .set("sealed_previous", row.secrets.previous)
                .set("rotated_at", Columns.millis(row.secrets.rotatedAt))
                .set("created_at", Columns.millis(row.createdAt));
    }

    private static Row read(ResultSet row) throws SQLException {
        String kinds = row.getString("kinds").strip();
        return new Row(
                TenantId.read(row),
                row.getString("id"),
                row.getString("name"),
                row.getString("url"),
                row.getString("format"),
                kinds.isEmpty() ? List.of() : List.of(kinds.split(" ", -1)),
                row.getInt("enabled") == 1,
                new SealedSecrets(
                        row.getString("sealed_secret"),
                        row.getString("sealed_previous"),
                        Columns.time(row, "rotated_at")),
                Instant.ofEpochMilli(row.getLong("created_at")));
    }
}
