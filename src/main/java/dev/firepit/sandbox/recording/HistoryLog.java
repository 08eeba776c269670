package dev.firepit.sandbox.recording;

import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.sandbox.HistoryTable;
import dev.firepit.base.catalog.sandbox.HistoryTable.Ending;
import dev.firepit.base.catalog.sandbox.HistoryTable.Row;
import dev.firepit.base.catalog.sandbox.HistoryTable.Write;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.sandbox.SandboxId;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Buffers the lines of sandboxes' histories in memory until a flush, so that no command waits for a disk. */
@Singleton
public final class HistoryLog {
    private static final Duration FLUSH_DELAY = Duration.ofMillis(250);
    private static final int BATCH_SIZE = 1000;
    private static final long MAX_BUFFERED_BYTES = 32 << 20;
    private static final long OVERHEAD_BYTES = 300;

    /** A line that has its place in the history, its time and its cause, and is appended once the rest is known. */
    record Draft(SandboxId sandbox, String id, Instant time, Cause cause) {
        static Draft begin(SandboxId sandbox) {
            return new Draft(sandbox, Ids.ofRequest(), Instant.now(), Cause.current());
        }
    }

    private record ProcessKey(String sandbox, String process) {}

    private final HistoryTable table;
    private final Meters meters;
    private final int textLength;
    private final Queue<Write> buffer = new ConcurrentLinkedQueue<>();
    private final AtomicLong bufferedBytes = new AtomicLong();

    /** The commands, cells and file changes that a call of this server is following, and whose end it will therefore see. */
    private final Set<ProcessKey> followed = ConcurrentHashMap.newKeySet();

    private final ReentrantLock flushLock = new ReentrantLock();
    private final Trigger flushes = new Trigger();

    HistoryLog(Settings settings, HistoryTable table, Meters meters) {
        this.table = table;
        this.meters = meters;
        textLength = settings.retention().historyTextLength();
    }

    TextBudget newBudget() {
        return new TextBudget(textLength);
    }

    /** Appends a line that is complete, or, given a {@code process}, one whose outcome is still to come. */
    void append(Draft draft, String type, Object body, @Nullable String process, @Nullable CommandOutcome outcome) {
        offer(new Row(
                draft.sandbox.tenant(),
                draft.id,
                draft.sandbox.value(),
                draft.time,
                type,
                draft.cause,
                Columns.json(body),
                process,
                outcome == null ? null : Columns.json(outcome)));
    }

    /** Only a process's first outcome counts. */
    void end(SandboxId sandbox, String process, CommandOutcome outcome) {
        offer(new Ending(sandbox.value(), process, Columns.json(outcome)));
    }

    void end(SandboxId sandbox, String change, FileOutcome outcome) {
        offer(new Ending(sandbox.value(), change, Columns.json(outcome)));
    }

    void follow(SandboxId sandbox, String process) {
        followed.add(new ProcessKey(sandbox.value(), process));
    }

    void unfollow(SandboxId sandbox, String process) {
        followed.remove(new ProcessKey(sandbox.value(), process));
    }

    /** The sandbox's commands, cells and file changes that have no outcome, and that nothing follows. */
    Set<String> unfollowed(SandboxId sandbox) {
        // A write leaves the buffer only after its commit, so one of these two reads has it.
        List<Write> buffered = bufferedFor(sandbox);
        var processes = new LinkedHashSet<>(table.unfinished(sandbox.value()));
        for (Write write : buffered) {
            if (write instanceof Row row && row.process() != null) {
                processes.add(row.process());
            } else if (write instanceof Ending ending) {
                processes.remove(ending.process());
            }
        }
        processes.removeIf(process -> followed.contains(new ProcessKey(sandbox.value(), process)));
        return processes;
    }

    private List<Write> bufferedFor(SandboxId sandbox) {
        return buffer.stream()
                .filter(write -> write.sandbox().equals(sandbox.value()))
                .toList();
    }

    /** Never blocks. If the buffer is full, the write is dropped and a metric counts the loss. */
    private void offer(Write write) {
        if (bufferedBytes.get() < MAX_BUFFERED_BYTES) {
            bufferedBytes.addAndGet(sizeOf(write));
            buffer.add(write);
        } else {
            meters.recordLostHistoryLine();
        }
        flushes.fireWithin(FLUSH_DELAY);
    }

    private static long sizeOf(Write write) {
        return OVERHEAD_BYTES
                + switch (write) {
                    case Row row -> row.body().length();
                    case Ending ending -> ending.outcome().length();
                };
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
                List<Write> batch =
                        buffer.stream().limit(Math.min(left, BATCH_SIZE)).toList();
                write(batch);
                batch.forEach(_ -> bufferedBytes.addAndGet(-sizeOf(buffer.remove())));
            }
        } finally {
            flushLock.unlock();
        }
    }

    /** Most commands end before their line is written, which saves an update. */
    private void write(List<Write> batch) {
        var rows = new ArrayList<Row>();
        var endings = new ArrayList<Ending>();
        var unfinished = new HashMap<ProcessKey, Integer>();
        for (Write write : batch) {
            switch (write) {
                case Row row -> {
                    if (row.process() != null) {
                        unfinished.put(new ProcessKey(row.sandbox(), row.process()), rows.size());
                    }
                    rows.add(row);
                }
                case Ending ending -> {
                    Integer index = unfinished.remove(new ProcessKey(ending.sandbox(), ending.process()));
                    if (index == null) {
                        endings.add(ending);
                    } else {
                        rows.set(index, rows.get(index).withOutcome(ending.outcome()));
                    }
                }
            }
        }
        table.append(rows, endings);
    }
}
