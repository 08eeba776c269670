package dev.firepit.build.jobs;

import dev.firepit.base.catalog.template.BuildTable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Buffers a running build's log lines, and writes them to the catalog in batches. */
final class BuildLog {
    private static final int MAX_OUTPUT_LINES = 10_000;
    private static final int BATCH = 200;

    private final BuildTable table;
    private final String build;
    private final List<BuildTable.Line> pending = new ArrayList<>();
    private int count;
    private int printed;

    BuildLog(BuildTable table, String build) {
        this.table = table;
        this.build = build;
    }

    void step(String text) {
        add("step", text);
    }

    void info(String text) {
        add("info", text);
    }

    synchronized void output(String text) {
        if (printed < MAX_OUTPUT_LINES) {
            add("output", text);
            if (++printed == MAX_OUTPUT_LINES) {
                info("the log keeps %d lines of output, and leaves out the rest".formatted(MAX_OUTPUT_LINES));
            }
        }
    }

    private synchronized void add(String kind, String text) {
        pending.add(new BuildTable.Line(++count, Instant.now(), kind, text));
        if (pending.size() >= BATCH) {
            flush();
        }
    }

    synchronized void flush() {
        if (!pending.isEmpty()) {
            table.append(build, pending);
            pending.clear();
        }
    }
}
