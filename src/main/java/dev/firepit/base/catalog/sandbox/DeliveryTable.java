package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.PageQuery;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The table {@code webhook_deliveries}, which is the outbox of every webhook. A host claims a delivery for a time
 * before it sends it, so one host sends it, and another takes over if that one dies.
 */
@Singleton
public final class DeliveryTable {
    public static final String PENDING = "pending";
    public static final String DELIVERED = "delivered";
    public static final String FAILED = "failed";

    private static final int MAX_LABELS_BYTES = 16 * 1024;

    /** How many of a webhook's deliveries may hold over 1 KiB of labels. The index of those names the same size. */
    private static final int MAX_WITH_LARGE_LABELS = 1000;

    /** How many due deliveries a claim looks at, which keeps its cost the same for any backlog. */
    private static final int CLAIM_WINDOW = 200;

    private static final String UNCLAIMED = "claimed_by = NULL, claimed_until = NULL";

    /** A delivery. {@code retryAt} is set only while it waits after a failed attempt. */
    public record Row(
            DescribedEvent event,
            String state,
            int attempts,
            @Nullable Instant retryAt,
            @Nullable Attempt last) {}

    /** How an attempt ended. It has no status if no reply came, and no failure if it succeeded. */
    public record Attempt(
            Instant time,
            @Nullable Integer status,
            @Nullable String failure) {}

    /** The right to send a delivery until a time. */
    public record Claim(WebhookTable.Row webhook, Row delivery, Instant until) {
        long number() {
            return delivery.event.event().number();
        }
    }

    /** For how many later events of its tenant a delivery is kept. The tenant's webhooks share {@code undelivered}. */
    public record Kept(int delivered, int undelivered) {}

    private final Catalog catalog;

    DeliveryTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The statement that queues a tenant's latest event for each webhook that wants it. */
    static Statement enqueueLatest(String tenantExpression, String tenantValue) {
        return Statement.of("""
                INSERT INTO webhook_deliveries (webhook, number, time, sandbox, kind, detail, details, cause, request,
                    key_id, key_name, name, template, labels, state, attempts, due_at)
                SELECT w.id, e.number, e.time, e.sandbox, e.kind, e.detail, e.details, e.cause, e.request,
                    e.key_id, e.key_name, s.name, s.template,
                    CASE WHEN octet_length(s.labels) <= 1024 THEN s.labels
                        WHEN octet_length(s.labels) <= ? AND ? > (SELECT COUNT(*) FROM webhook_deliveries d
                            WHERE d.webhook = w.id AND octet_length(d.labels) > 1024) THEN s.labels END,
                    'pending', 0, 0
                FROM webhooks w
                JOIN events e ON e.tenant = w.tenant AND e.number = (SELECT last_event FROM tenants WHERE id = w.tenant)
                LEFT JOIN sandboxes s ON s.id = e.sandbox
                WHERE w.enabled = 1 AND (w.kinds = '' OR w.kinds LIKE '% ' || e.kind || ' %') AND w.tenant =
                """ + tenantExpression, MAX_LABELS_BYTES, MAX_WITH_LARGE_LABELS, tenantValue);
    }

    static Statement failPending(String webhook) {
        return Statement.of(
                "UPDATE webhook_deliveries SET state = 'failed', due_at = NULL, " + UNCLAIMED
                        + " WHERE webhook = ? AND state = 'pending'",
                webhook);
    }

    /**
     * Claims up to {@code limit} of a webhook's due deliveries. One whose sandbox has an earlier event that awaits its
     * first attempt is left out, so a receiver that works gets each sandbox's events in order.
     */
    public List<Claim> claim(WebhookTable.Row webhook, Instant now, Instant until, int limit) {
        long millis = now.toEpochMilli();
        var select = Statement.of("""
                SELECT number FROM (SELECT webhook, sandbox, number, due_at, claimed_until FROM webhook_deliveries
                    WHERE webhook = ? AND due_at <= ? ORDER BY due_at, number LIMIT ?) d
                WHERE COALESCE(claimed_until, 0) <= ? AND NOT EXISTS (SELECT 1 FROM webhook_deliveries e
                    WHERE e.webhook = d.webhook AND e.sandbox = d.sandbox AND e.due_at = 0 AND e.number < d.number)
                ORDER BY due_at, number LIMIT ?
                """, webhook.id(), millis, CLAIM_WINDOW, millis, limit);
        List<Long> numbers = catalog.query(select, row -> row.getLong(1));
        if (numbers.isEmpty()) {
            return List.of();
        }
        // The conditions are repeated, because another host may have been quicker.
        var update = Statement.of(
                "UPDATE webhook_deliveries SET claimed_by = ?, claimed_until = ? WHERE webhook = ?"
                        + " AND COALESCE(due_at <= ?, false) AND COALESCE(claimed_until, 0) <= ?"
                        + " AND number IN (%s) RETURNING *".formatted(PageQuery.placeholders(numbers)),
                catalog.host(),
                until.toEpochMilli(),
                webhook.id(),
                millis,
                millis);
        update.values().addAll(numbers);
        return catalog.transact(connection -> update.query(connection, row -> new Claim(webhook, read(row), until)));
    }

    /** Ends the claims that an earlier server on this host left. */
    public void releaseOwnClaims() {
        catalog.write(Statement.of(
                "UPDATE webhook_deliveries SET " + UNCLAIMED + " WHERE due_at IS NOT NULL AND claimed_by = ?",
                catalog.host()));
    }

    /** Records an attempt, and deletes the webhook's old deliveries. A failure with no {@code retryAt} is final. */
    public void finish(Claim claim, Attempt attempt, @Nullable Instant retryAt, Kept kept) {
        String webhook = claim.webhook.id();
        Statement outcome = outcome(claim, attempt, retryAt);
        var _ = catalog.transact(connection -> {
            // The webhook is locked before its deliveries, as in every other write.
            Statement.of(
                            "UPDATE webhooks SET last_attempt_at = ?, last_failure = ? WHERE id = ?",
                            attempt.time.toEpochMilli(),
                            attempt.failure,
                            webhook)
                    .run(connection);
            outcome.run(connection);
            trim(connection, claim.webhook, kept);
            return true;
        });
    }

    /** A success always counts. A failure counts only if the claim still holds. */
    private static Statement outcome(Claim claim, Attempt attempt, @Nullable Instant retryAt) {
        boolean succeeded = attempt.failure == null;
        var update = Statement.of(
                "UPDATE webhook_deliveries SET state = ?, due_at = ?, attempts = attempts + 1, last_attempt_at = ?,"
                        + " last_status = ?, last_failure = ?, " + UNCLAIMED
                        + (succeeded ? ", labels = NULL WHERE" : " WHERE claimed_until = ? AND")
                        + " webhook = ? AND number = ?",
                succeeded ? DELIVERED : retryAt == null ? FAILED : PENDING,
                Columns.millis(retryAt),
                attempt.time.toEpochMilli(),
                attempt.status,
                attempt.failure);
        if (!succeeded) {
            update.values().add(claim.until.toEpochMilli());
        }
        update.values().addAll(List.of(claim.webhook.id(), claim.number()));
        return update;
    }

    private static void trim(Connection connection, WebhookTable.Row webhook, Kept kept) throws SQLException {
        String older = "DELETE FROM webhook_deliveries WHERE webhook = ?"
                + " AND number <= (SELECT last_event FROM tenants WHERE id = ?) - ? AND state ";
        Statement.of(older + "= 'delivered'", webhook.id(), webhook.tenant(), kept.delivered)
                .run(connection);
        int sharing = Statement.of("SELECT COUNT(*) FROM webhooks WHERE tenant = ?", webhook.tenant())
                .query(connection, row -> row.getInt(1))
                .getFirst();
        int dropped = Statement.of(
                        older + "IN ('pending', 'failed') RETURNING 1",
                        webhook.id(),
                        webhook.tenant(),
                        Math.ceilDiv(kept.undelivered, Math.max(1, sharing)))
                .query(connection, _ -> true)
                .size();
        if (dropped > 0) {
            Statement.of("UPDATE webhooks SET dropped = dropped + ? WHERE id = ?", dropped, webhook.id())
                    .run(connection);
        }
    }

    /** Makes the failed deliveries of an enabled webhook pending again, and returns how many there were. */
    public int retryFailed(WebhookTable.Row webhook) {
        var update = Statement.of("""
                UPDATE webhook_deliveries SET state = 'pending', attempts = 0, due_at = 0
                WHERE webhook = (SELECT id FROM webhooks WHERE id = ? AND enabled = 1) AND state = 'failed' RETURNING 1
                """, webhook.id());
        return catalog.transact(connection -> {
            CheckpointTable.lockTenant(webhook.tenant()).run(connection);
            return update.query(connection, _ -> true).size();
        });
    }

    /** The first time after this one at which any delivery is due. */
    public Optional<Instant> firstDueAfter(Instant time) {
        var select = Statement.of("""
                SELECT COALESCE(MIN((SELECT MIN(due_at) FROM webhook_deliveries WHERE webhook = w.id AND due_at > ?)), 0)
                FROM webhooks w
                """, time.toEpochMilli());
        return catalog.query(select, row -> row.getLong(1)).stream()
                .filter(millis -> millis > 0)
                .map(Instant::ofEpochMilli)
                .findFirst();
    }

    /** A webhook's deliveries of the events before this number, newest first. */
    public List<Row> before(String webhook, Optional<String> state, long number, int limit) {
        var values = new ArrayList<Object>(List.of(webhook, number));
        state.ifPresent(values::add);
        values.add(limit);
        String sql = "SELECT * FROM webhook_deliveries WHERE webhook = ? AND number < ?%s ORDER BY number DESC LIMIT ?"
                .formatted(state.isPresent() ? " AND state = ?" : "");
        return catalog.query(Statement.of(sql, values.toArray()), DeliveryTable::read);
    }

    private static Row read(ResultSet row) throws SQLException {
        long due = row.getLong("due_at");
        int status = row.getInt("last_status");
        Instant attempted = Columns.time(row, "last_attempt_at");
        return new Row(
                DescribedEvent.read(row),
                row.getString("state"),
                row.getInt("attempts"),
                due == 0 ? null : Instant.ofEpochMilli(due),
                attempted == null
                        ? null
                        : new Attempt(attempted, status == 0 ? null : status, row.getString("last_failure")));
    }
}
