package dev.firepit.build.jobs;

import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.template.BuildTable;
import dev.firepit.base.host.StoredJson;
import dev.firepit.sandbox.template.TemplateSpec;
import java.time.Instant;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to make a template. Once it has ended it never changes.
 *
 * @param source a description of what it is built from
 * @param spec the resulting template's settings, once the build is ready
 * @param failedStep {@link #BASE}, {@link #FINISH}, a Dockerfile's line, or a step's number from 1
 */
public record Build(
        String id,
        String template,
        State state,
        String source,
        @Nullable TemplateSpec spec,
        @Nullable String failure,
        int failedStep,
        Instant createdAt,
        @Nullable Instant finishedAt) {
    public static final int BASE = 0;
    public static final int FINISH = -1;

    public enum State {
        WAITING,
        BUILDING,
        READY,
        FAILED,
        CANCELLED;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }

        public boolean hasEnded() {
            return this != WAITING && this != BUILDING;
        }
    }

    /** A line of the build log. Lines are numbered from 1 with no gaps, and the kind is step, info or output. */
    public record Line(int number, Instant time, String kind, String text) {}

    /** Reads a row. A build whose row is damaged counts as failed, so that it can still be listed and deleted. */
    static Build of(BuildTable.Row row) {
        var damaged = new Build(
                row.id(),
                row.template(),
                State.FAILED,
                row.source(),
                null,
                "its record in the catalog is damaged; build the template again",
                FINISH,
                row.createdAt(),
                row.finishedAt());
        return DamagedRows.readOrElse(() -> parse(row), damaged);
    }

    private static Build parse(BuildTable.Row row) {
        return new Build(
                row.id(),
                row.template(),
                State.valueOf(row.state().toUpperCase(Locale.ROOT)),
                row.source(),
                row.blueprint() == null ? null : StoredJson.ofColumn(row.blueprint(), TemplateSpec.class),
                row.failure(),
                row.failedStep(),
                row.createdAt(),
                row.finishedAt());
    }
}
