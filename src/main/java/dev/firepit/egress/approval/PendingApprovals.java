package dev.firepit.egress.approval;

import static dev.firepit.base.error.ErrorCode.APPROVAL_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.ApprovalTable;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.egress.policy.EgressLogEntry;
import dev.firepit.egress.secret.Vault;
import dev.firepit.tenant.ApiKey;
import jakarta.inject.Singleton;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Connects the requests that this host's gateways hold with the people who answer them. A gateway never waits for the
 * catalog: {@link #flush} writes its changes in the background. An answer is committed before the gateway hears of it.
 */
@Singleton
public final class PendingApprovals {
    /** How long another host has to remove its own expired rows, given that clocks differ. */
    private static final Duration EXPIRY_GRACE = Duration.ofMinutes(1);

    /** The gateway's side of a held request. */
    public interface Waiter {
        /** Sends or refuses the request. The result is false if the request had stopped waiting. */
        CompletableFuture<Boolean> answer(boolean allow);
    }

    /** How a wait ended without an answer, as its event says. */
    private record Ending(String kind, Cause.Type cause, String reason) {
        List<Statement> eventFor(Approval approval) {
            return Cause.of(cause).call(() -> event(approval, kind, ": " + reason));
        }
    }

    /** Its monitor orders the writes of its row, so that it gets one outcome. */
    private static final class Entry {
        final Approval approval;
        final Waiter waiter;
        volatile @Nullable Ending ending;
        boolean stored;

        Entry(Approval approval, Waiter waiter) {
            this.approval = approval;
            this.waiter = waiter;
        }
    }

    private final ApprovalTable table;
    private final Vault vault;
    private final Duration maxWait;
    private final int maxPerSandbox;
    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    private final Queue<Entry> unwritten = new ConcurrentLinkedQueue<>();
    private final Trigger flushes = new Trigger();
    private boolean recovered;

    PendingApprovals(Settings settings, ApprovalTable table, Vault vault) {
        this.table = table;
        this.vault = vault;
        maxWait = Duration.ofSeconds(settings.egress().approvalSeconds());
        maxPerSandbox = settings.egress().maxApprovals();
    }

    public Duration maxWait() {
        return maxWait;
    }

    public int maxPerSandbox() {
        return maxPerSandbox;
    }

    /** Offers a request for approval, and returns the approval's id. It never blocks. */
    public String add(TenantId tenant, String sandbox, ShownRequest request, Waiter waiter) {
        Instant now = Instant.now();
        var entry = new Entry(new Approval(Ids.next(), tenant, sandbox, request, now, now.plus(maxWait)), waiter);
        entries.put(entry.approval.id(), entry);
        writeSoon(entry);
        return entry.approval.id();
    }

    /** Records that nobody answered in time. It never blocks. */
    public void expire(String id, String reason) {
        end(id, new Ending("approval_expired", Cause.Type.EXPIRY, reason));
    }

    /** Records that the request no longer needs an answer. It never blocks. */
    public void withdraw(String id, String reason) {
        end(id, withdrawal(reason));
    }

    private static Ending withdrawal(String reason) {
        return new Ending("approval_withdrawn", Cause.Type.SERVER, reason);
    }

    private void end(String id, Ending ending) {
        Entry entry = entries.get(id);
        if (entry != null) {
            entry.ending = ending;
            writeSoon(entry);
        }
    }

    private void writeSoon(Entry entry) {
        unwritten.add(entry);
        flushes.fireWithin(Duration.ZERO);
    }

    /** Is due when {@link #flush} must be called. */
    public Trigger flushTrigger() {
        return flushes;
    }

    /** Writes the waits that have begun or ended, and removes those that a stopped server left. */
    public synchronized void flush() {
        if (!recovered) {
            removeAbandoned(table.ofThisHost());
            recovered = true;
        }
        for (Entry entry = unwritten.peek(); entry != null; entry = unwritten.peek()) {
            write(entry);
            unwritten.remove();
        }
        removeAbandoned(table.expiredBefore(Instant.now().minus(EXPIRY_GRACE)));
    }

    private void write(Entry entry) {
        Approval approval = entry.approval;
        synchronized (entry) {
            if (!entry.stored) {
                table.insert(
                        toRow(approval),
                        Cause.of(Cause.Type.GUEST).call(() -> event(approval, "approval_requested", "")));
                entry.stored = true;
            }
            Ending ending = entry.ending;
            if (ending != null) {
                var _ = table.delete(approval.id(), ending.eventFor(approval));
                entries.remove(approval.id());
            }
        }
    }

    private void removeAbandoned(List<ApprovalTable.Row> rows) {
        Ending ending = withdrawal("the server stopped");
        for (ApprovalTable.Row row : rows) {
            if (!entries.containsKey(row.id())) {
                List<Statement> event = List.of();
                try {
                    event = ending.eventFor(fromRow(row));
                } catch (FirepitException damaged) {
                    // It goes without an event, since a row that can't be read must not hold up the others.
                }
                var _ = table.delete(row.id(), event);
            }
        }
    }

    /** Lists the tenant's requests that wait on any host, oldest first. */
    public Page<Approval> list(TenantId tenant, Optional<String> sandbox, Optional<String> cursor, int limit) {
        Page<ApprovalTable.Row> page = Page.fetch(
                cursor, limit, (after, count) -> table.page(tenant, sandbox, after, count), ApprovalTable.Row::id);
        return new Page<>(
                page.items().stream()
                        .filter(this::mayStillWait)
                        .map(this::fromRow)
                        .toList(),
                page.next());
    }

    public Approval get(TenantId tenant, String id) {
        return table.find(tenant, id)
                .filter(this::mayStillWait)
                .map(this::fromRow)
                .orElseThrow(() -> notFound(id));
    }

    private boolean mayStillWait(ApprovalTable.Row row) {
        Entry entry = entries.get(row.id());
        return entry == null || entry.ending == null;
    }

    /**
     * Answers a request that this host holds, and returns once the gateway has acted on it.
     *
     * @param first runs once the answer is known to be the only one. If it fails, the request goes on waiting.
     */
    public Approval answer(TenantId tenant, String id, boolean allow, ApiKey key, Consumer<Approval> first) {
        Entry entry = entries.get(id);
        if (entry == null || !entry.approval.tenant().equals(tenant)) {
            throw notFound(id);
        }
        synchronized (entry) {
            if (!entry.stored || entry.ending != null || !entries.containsKey(id)) {
                throw notFound(id);
            }
            first.accept(entry.approval);
            String who = ", by the key '%s'".formatted(key.name());
            if (!table.delete(id, event(entry.approval, allow ? "approval_allowed" : "approval_denied", who))) {
                throw notFound(id);
            }
            entries.remove(id);
        }
        if (!entry.waiter.answer(allow).join() && allow) {
            throw new FirepitException(
                    WRONG_STATE,
                    "the request of approval %s stopped waiting just as you answered, and wasn't sent".formatted(id));
        }
        return entry.approval;
    }

    private static List<Statement> event(Approval approval, String kind, String remark) {
        String method = EgressLogEntry.truncate(approval.request().method());
        String url = EgressLogEntry.truncate(approval.request().url());
        return EventTable.append(
                approval.sandbox(),
                kind,
                method + " " + url + remark,
                Map.of("approval", approval.id(), "method", method, "url", url));
    }

    /** The request is sealed because its query, headers and body may hold the guest's own credentials. */
    private ApprovalTable.Row toRow(Approval approval) {
        return new ApprovalTable.Row(
                approval.id(),
                approval.tenant(),
                approval.sandbox(),
                vault.seal(sealLabel(approval.id()), StoredJson.bytes(approval.request())),
                approval.createdAt(),
                approval.expiresAt());
    }

    private Approval fromRow(ApprovalTable.Row row) {
        var json = new String(vault.open(sealLabel(row.id()), row.sealedRequest()), StandardCharsets.UTF_8);
        return new Approval(
                row.id(),
                row.tenant(),
                row.sandbox(),
                StoredJson.ofColumn(json, ShownRequest.class),
                row.createdAt(),
                row.expiresAt());
    }

    private static String sealLabel(String id) {
        return "approval " + id;
    }

    private static FirepitException notFound(String id) {
        return new FirepitException(
                APPROVAL_NOT_FOUND,
                "no request waits for approval '%s'; if one did, `%s` shows how its wait ended"
                        .formatted(id, Hint.command("events")));
    }
}
