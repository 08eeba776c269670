package dev.firepit.egress.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.EgressLogTable;
import dev.firepit.base.catalog.egress.EgressLogTable.Batch;
import dev.firepit.base.catalog.egress.EgressLogTable.NewBatch;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * The latest egress decisions of every sandbox. Entries are buffered in memory until a flush, so that the gateway never
 * waits for a disk.
 */
@Singleton
public final class EgressLog {
    private static final int LINES_PER_BATCH = 250;
    private static final Duration FLUSH_DELAY = Duration.ofMillis(500);

    /**
     * An entry with its line number, counted from 1. A gap means that lines were dropped to keep within the size limit.
     */
    public record NumberedEntry(long number, EgressLogEntry line) {}

    private record LogKey(TenantId tenant, String sandbox) {}

    private static final class Buffer {
        final Deque<EgressLogEntry> lines = new ArrayDeque<>();
        long dropped;
    }

    private final EgressLogTable table;
    private final int maxLines;
    private final Duration retention;
    private final Meters meters;
    private final Map<LogKey, Buffer> buffers = new ConcurrentHashMap<>();
    private final Trigger flushes = new Trigger();

    EgressLog(EgressLogTable table, Settings settings, Meters meters) {
        this.table = table;
        this.maxLines = settings.egress().logLines();
        this.retention = settings.egress().logRetention();
        this.meters = meters;
    }

    public void append(TenantId tenant, String sandbox, EgressLogEntry line) {
        if (!line.open()) {
            meters.recordEgressDecision(
                    line.reason() == null ? "allowed" : line.reason(), line.sentBytes(), line.receivedBytes());
        }
        buffers.compute(new LogKey(tenant, sandbox), (_, existing) -> {
            Buffer buffer = existing == null ? new Buffer() : existing;
            if (buffer.lines.size() == maxLines) {
                buffer.lines.remove();
                buffer.dropped++;
            }
            buffer.lines.add(line);
            return buffer;
        });
        flushes.fireWithin(FLUSH_DELAY);
    }

    /** Is due when {@link #flush} must be called. */
    public Trigger flushTrigger() {
        return flushes;
    }

    /** Writes the buffered lines to the catalog. If that fails, they stay buffered. */
    public synchronized void flush() {
        var batches = new ArrayList<NewBatch>();
        try (var undo = new Undo()) {
            for (LogKey key : List.copyOf(buffers.keySet())) {
                Buffer buffer = buffers.remove(key);
                if (buffer != null) {
                    undo.add(() -> buffers.merge(key, buffer, (newer, older) -> merge(older, newer)));
                    List<EgressLogEntry> lines = List.copyOf(buffer.lines);
                    for (int from = 0; from < lines.size(); from += LINES_PER_BATCH) {
                        int to = Math.min(lines.size(), from + LINES_PER_BATCH);
                        String json = new String(StoredJson.bytes(lines.subList(from, to)), UTF_8);
                        long count = to - from + (from == 0 ? buffer.dropped : 0);
                        batches.add(new NewBatch(key.tenant, key.sandbox, count, json));
                    }
                }
            }
            if (!batches.isEmpty()) {
                table.append(batches, maxLines);
            }
            undo.dismiss();
        }
    }

    private Buffer merge(Buffer older, Buffer newer) {
        older.lines.addAll(newer.lines);
        older.dropped += newer.dropped;
        while (older.lines.size() > maxLines) {
            older.lines.remove();
            older.dropped++;
        }
        return older;
    }

    /** How long a log outlives its sandbox. */
    public Duration retention() {
        return retention;
    }

    public void expire() {
        Instant now = Instant.now();
        table.expire(now, now.minus(retention));
    }

    public void erase(TenantId tenant, String sandbox) {
        flush();
        table.erase(tenant, sandbox);
    }

    /** Whether the sandbox has left any lines. */
    public boolean exists(TenantId tenant, String sandbox) {
        return buffers.containsKey(new LogKey(tenant, sandbox)) || table.last(tenant, sandbox) > 0;
    }

    /**
     * Returns up to {@code limit} matching lines that follow line {@code after}, oldest first. It flushes first, to
     * include the latest.
     */
    public List<NumberedEntry> read(
            TenantId tenant, String sandbox, long after, int limit, Predicate<EgressLogEntry> filter) {
        Catalog.skipIfLocked(this::flush);
        long from = Math.max(after, table.last(tenant, sandbox) - maxLines);
        var found = new ArrayList<NumberedEntry>();
        for (Batch batch : table.after(tenant, sandbox, from)) {
            EgressLogEntry[] lines = StoredJson.ofColumn(batch.lines(), EgressLogEntry[].class);
            for (int i = 0; i < lines.length; i++) {
                long number = batch.last() - lines.length + i + 1;
                if (number > from && filter.test(lines[i])) {
                    found.add(new NumberedEntry(number, lines[i]));
                }
                if (found.size() == limit) {
                    return found;
                }
            }
        }
        return found;
    }
}
