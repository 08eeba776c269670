package dev.firepit.egress.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.EgressLogTable;
import dev.firepit.base.catalog.egress.EgressLogTable.Batch;
import dev.firepit.base.catalog.egress.EgressLogTable.NewBatch;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.settings.Setting;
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

/** Every sandbox's latest decisions. They wait in memory until a flush, so that the gateway never waits for a disk. */
@Singleton
public final class EgressLog {
    private static final int LINES_PER_BATCH = 250;

    /** Lines count from 1. A number that is missing belongs to a line that the bound pushed out. */
    public record Numbered(long number, EgressLogEntry line) {}

    private record Log(TenantId tenant, String sandbox) {}

    private static final class Waiting {
        final Deque<EgressLogEntry> lines = new ArrayDeque<>();
        long dropped;
    }

    private final EgressLogTable table;
    private final int kept;
    private final Duration afterlife;
    private final Meters meters;
    private final Map<Log, Waiting> waiting = new ConcurrentHashMap<>();

    EgressLog(EgressLogTable table, Settings settings, Meters meters) {
        this.table = table;
        this.kept = settings.integer(Setting.EGRESS_LOG_LINES);
        this.afterlife = Duration.ofSeconds(settings.integer(Setting.EGRESS_LOG_KEEP_SECONDS));
        this.meters = meters;
    }

    public void append(TenantId tenant, String sandbox, EgressLogEntry line) {
        if (!line.open()) {
            meters.decidedOnEgress(
                    line.reason() == null ? "allowed" : line.reason(), line.sentBytes(), line.receivedBytes());
        }
        waiting.compute(new Log(tenant, sandbox), (_, earlier) -> {
            Waiting queue = earlier == null ? new Waiting() : earlier;
            if (queue.lines.size() == kept) {
                queue.lines.remove();
                queue.dropped++;
            }
            queue.lines.add(line);
            return queue;
        });
    }

    /** Lines that can't be written go on waiting. */
    public synchronized void flush() {
        var batches = new ArrayList<NewBatch>();
        try (var undo = new Undo()) {
            for (Log log : List.copyOf(waiting.keySet())) {
                Waiting queue = waiting.remove(log);
                if (queue != null) {
                    undo.add(() -> waiting.merge(log, queue, (newer, older) -> join(older, newer)));
                    List<EgressLogEntry> lines = List.copyOf(queue.lines);
                    for (int from = 0; from < lines.size(); from += LINES_PER_BATCH) {
                        int to = Math.min(lines.size(), from + LINES_PER_BATCH);
                        String json = new String(StoredJson.bytes(lines.subList(from, to)), UTF_8);
                        long count = to - from + (from == 0 ? queue.dropped : 0);
                        batches.add(new NewBatch(log.tenant, log.sandbox, count, json));
                    }
                }
            }
            if (!batches.isEmpty()) {
                table.append(batches, kept);
            }
            undo.dismiss();
        }
    }

    private Waiting join(Waiting older, Waiting newer) {
        older.lines.addAll(newer.lines);
        older.dropped += newer.dropped;
        while (older.lines.size() > kept) {
            older.lines.remove();
            older.dropped++;
        }
        return older;
    }

    /** How long a log outlives its sandbox. */
    public Duration afterlife() {
        return afterlife;
    }

    public void expire() {
        Instant now = Instant.now();
        table.expire(now, now.minus(afterlife));
    }

    /** Whether the sandbox has left any lines. */
    public boolean exists(TenantId tenant, String sandbox) {
        return waiting.containsKey(new Log(tenant, sandbox)) || table.last(tenant, sandbox) > 0;
    }

    /** Up to {@code limit} lines after this one that pass the test, oldest first, with all that has been appended by now. */
    public List<Numbered> read(TenantId tenant, String sandbox, long after, int limit, Predicate<EgressLogEntry> test) {
        Catalog.unlessLocked(this::flush);
        long from = Math.max(after, table.last(tenant, sandbox) - kept);
        var found = new ArrayList<Numbered>();
        for (Batch batch : table.after(tenant, sandbox, from)) {
            EgressLogEntry[] lines = StoredJson.ofColumn(batch.lines(), EgressLogEntry[].class);
            for (int i = 0; i < lines.length; i++) {
                long number = batch.last() - lines.length + i + 1;
                if (number > from && test.test(lines[i])) {
                    found.add(new Numbered(number, lines[i]));
                }
                if (found.size() == limit) {
                    return found;
                }
            }
        }
        return found;
    }
}
