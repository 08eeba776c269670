package dev.firepit.tenant.audit;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.host.Ids;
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

/** Records who did what. Lines are buffered in memory until a flush, so that no request waits for a second commit. */
@Singleton
public final class AuditLog {
    private static final Duration FLUSH_DELAY = Duration.ofMillis(250);
    private static final int MAX_BUFFERED = 50_000;
    private static final int BATCH_SIZE = 500;
    private static final int MAX_EXPIRED_AT_ONCE = 20_000;

    private final AuditTable table;
    private final Meters meters;
    private final ServerActivity activity;
    private final Duration retention;
    private final int maxLines;

    /**
     * How many lines each tenant has added since its log was trimmed. Trimming counts all of a tenant's lines, so it
     * waits until enough are new.
     */
    private final Map<TenantId, Integer> addedSinceTrim = new ConcurrentHashMap<>();

    private final BlockingQueue<AuditTable.Row> buffer = new LinkedBlockingQueue<>(MAX_BUFFERED);
    private final ReentrantLock flushLock = new ReentrantLock();
    private final Trigger flushes = new Trigger();

    AuditLog(Settings settings, AuditTable table, Meters meters, ServerActivity activity) {
        this.table = table;
        this.meters = meters;
        this.activity = activity;
        maxLines = settings.retention().auditLines();
        retention = settings.retention().auditRetention();
    }

    /** Never blocks. If the buffer is full, the line is dropped and a metric counts the loss. */
    public void append(AuditTable.Row line) {
        if (!buffer.offer(line)) {
            meters.recordLostAuditLine();
        }
        flushes.fireWithin(FLUSH_DELAY);
        // Every call that can change anything is audited.
        activity.note();
    }

    /** Is due when {@link #flush} must be called. */
    public Trigger flushTrigger() {
        return flushes;
    }

    /** Writes the buffered lines to the catalog. Those that can't be written stay buffered. */
    public void flush() {
        flushLock.lock();
        try {
            for (int left = buffer.size(); left > 0; left -= BATCH_SIZE) {
                List<AuditTable.Row> batch =
                        buffer.stream().limit(Math.min(left, BATCH_SIZE)).toList();
                table.append(batch);
                batch.forEach(_ -> addedSinceTrim.merge(buffer.remove().tenant(), 1, Integer::sum));
            }
        } finally {
            flushLock.unlock();
        }
    }

    public void expire() {
        table.deleteBefore(Ids.ofRequestAt(Instant.now().minus(retention)), MAX_EXPIRED_AT_ONCE);
        addedSinceTrim.forEach((tenant, count) -> {
            if (count > maxLines / 100 && !table.trim(tenant, maxLines, MAX_EXPIRED_AT_ONCE)) {
                addedSinceTrim.remove(tenant);
            }
        });
    }

    /** Lists the lines of the caller's tenant, newest first. An operator who names no tenant gets every tenant's. */
    public Page<AuditTable.Row> list(Caller caller, Optional<String> cursor, int limit) {
        Catalog.skipIfLocked(this::flush);
        boolean all = caller.key().isOperatorAdmin() && !caller.named();
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> all
                        ? table.listAll(after, count)
                        : table.list(caller.tenant().id(), after, count),
                AuditTable.Row::id);
    }
}
