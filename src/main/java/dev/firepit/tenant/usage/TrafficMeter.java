package dev.firepit.tenant.usage;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.UsageTable;
import dev.firepit.base.catalog.tenant.UsageTable.Traffic;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.Undo;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/** Counts the bytes that pass the gateways as they pass, so that a kill of the server loses little of a long transfer. */
@Singleton
public final class TrafficMeter {
    private static final Duration FLUSH_DELAY = Duration.ofMillis(500);

    private record SourceKey(TenantId tenant, String id) {}

    private final UsageTable table;
    private final Map<SourceKey, Traffic> unwritten = new ConcurrentHashMap<>();
    private final ReentrantLock flushLock = new ReentrantLock();
    private final Trigger flushes = new Trigger();

    TrafficMeter(UsageTable table) {
        this.table = table;
    }

    /** Never blocks. {@code source} is the id of a sandbox or of a build. */
    public void count(TenantId tenant, String source, long sentBytes, long receivedBytes) {
        if (sentBytes + receivedBytes > 0) {
            add(new Traffic(tenant, source, sentBytes, receivedBytes));
            flushes.fireWithin(FLUSH_DELAY);
        }
    }

    private void add(Traffic traffic) {
        unwritten.merge(
                new SourceKey(traffic.tenant(), traffic.source()),
                traffic,
                (old, more) -> new Traffic(
                        old.tenant(),
                        old.source(),
                        old.sentBytes() + more.sentBytes(),
                        old.receivedBytes() + more.receivedBytes()));
    }

    /** Is due when {@link #flush} must be called. */
    public Trigger flushTrigger() {
        return flushes;
    }

    /** Writes the counts to the catalog. If that fails, they stay in memory. */
    public void flush() {
        flushLock.lock();
        try (var undo = new Undo()) {
            List<Traffic> taken = List.copyOf(unwritten.keySet()).stream()
                    .map(unwritten::remove)
                    .filter(Objects::nonNull)
                    .toList();
            undo.add(() -> taken.forEach(this::add));
            if (!taken.isEmpty()) {
                table.addTraffic(taken, Instant.now());
            }
            undo.dismiss();
        } finally {
            flushLock.unlock();
        }
    }
}
