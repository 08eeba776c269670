package dev.firepit.tenant.audit;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.tenant.Caller;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Who did what. Lines wait in memory until a flush, so that no request waits for a second commit. */
@Singleton
public final class AuditLog {
    private static final int MOST_WAITING = 50_000;
    private static final int BATCH = 500;
    private static final int MOST_EXPIRED_AT_ONCE = 20_000;

    private final AuditTable table;
    private final Meters meters;
    private final Duration lifetime;
    private final int kept;

    /** How many lines each tenant has added since its oldest were dropped, which means counting them all. */
    private final Map<TenantId, Integer> added = new ConcurrentHashMap<>();

    private final BlockingQueue<AuditTable.Row> waiting = new LinkedBlockingQueue<>(MOST_WAITING);
    private final ReentrantLock flushing = new ReentrantLock();

    AuditLog(Settings settings, AuditTable table, Meters meters) {
        this.table = table;
        this.meters = meters;
        kept = settings.integer(Setting.AUDIT_LINES);
        lifetime = Duration.ofSeconds(settings.integer(Setting.AUDIT_KEEP_SECONDS));
    }

    /** It never blocks. */
    public void append(AuditTable.Row line) {
        if (!waiting.offer(line)) {
            meters.lostAuditLine();
        }
    }

    /** Lines that can't be written stay for the next time. */
    public void flush() {
        flushing.lock();
        try {
            for (int left = waiting.size(); left > 0; left -= BATCH) {
                List<AuditTable.Row> batch =
                        waiting.stream().limit(Math.min(left, BATCH)).toList();
                table.append(batch);
                batch.forEach(_ -> added.merge(waiting.remove().tenant(), 1, Integer::sum));
            }
        } finally {
            flushing.unlock();
        }
    }

    public void expire() {
        table.deleteBefore(Ids.ofRequestAt(Instant.now().minus(lifetime)), MOST_EXPIRED_AT_ONCE);
        added.forEach((tenant, count) -> {
            if (count > kept / 100 && !table.trim(tenant, kept, MOST_EXPIRED_AT_ONCE)) {
                added.remove(tenant);
            }
        });
    }

    /** Newest first: the caller's tenant's, or every tenant's for an operator who names none. */
    public Page<AuditTable.Row> list(Caller caller, Optional<String> cursor, int limit) {
        Catalog.unlessLocked(this::flush);
        boolean all = caller.key().isOperators() && !caller.named();
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> all
                        ? table.listAll(after, count)
                        : table.list(caller.tenant().id(), after, count),
                AuditTable.Row::id);
    }
}
