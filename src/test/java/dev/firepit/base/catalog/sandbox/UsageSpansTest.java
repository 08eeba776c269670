package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Stopped;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.tenant.UsageTable;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsageSpansTest {
    private record Stretch(long start, long end, String sizes) {}

    private final SandboxCatalogFixture sandboxes;
    private final UsageSpans usage;
    private final SandboxRow row;

    UsageSpansTest(@TempDir Path folder) {
        sandboxes = new SandboxCatalogFixture(folder);
        usage = new UsageSpans(sandboxes.catalog);
        row = sandboxes.create(null, null);
        sql("UPDATE usage_records SET started_at = 1000");
    }

    private void sql(String text) {
        sandboxes.catalog.write(Statement.of(text));
    }

    private void commit(Transition transition, SandboxStatus status) {
        sandboxes.statuses.commit(StatusChange.of(sandboxes.reread(row), transition, status));
    }

    private List<Stretch> spans() {
        return sandboxes.catalog.query(
                Statement.of("SELECT started_at, ended_at, cpus || ' ' || memory_mib || ' ' || disk_mib"
                        + " FROM usage_records ORDER BY id"),
                span -> new Stretch(span.getLong(1), span.getLong(2), span.getString(3)));
    }

    @Test
    void eachChangeOfStateOrSizeEndsOneSpanAndBeginsTheNext() {
        commit(Transition.PAUSE, new Paused("vm"));
        commit(Transition.SUSPEND, new Suspended("snapshot"));
        commit(Transition.START, new Running("vm", null));
        sandboxes.statuses.commit(StatusChange.of(sandboxes.reread(row), Transition.RESIZE, new Running("vm", null))
                .withSpec(row.spec().withSize(2, 2048, 4096)));
        sandboxes.updates.deleteIf(DEFAULT, row.id(), _ -> true, Set.of());

        List<Stretch> spans = spans();
        assertThat(spans)
                .map(Stretch::sizes)
                .containsExactly("1 512 1024", "0 512 1024", "0 0 1024", "1 512 1024", "2 2048 4096");
        for (int i = 1; i < spans.size(); i++) {
            assertThat(spans.get(i).start).isEqualTo(spans.get(i - 1).end);
        }
        assertThat(spans.getLast().end).isLessThanOrEqualTo(System.currentTimeMillis());
        assertThat(usage.outOfStep()).isEmpty();
    }

    @Test
    void aVmThatVanishedWithItsHostCountsUntilTheLastHeartbeat() {
        usage.beat(Instant.ofEpochMilli(5000));
        commit(Transition.STOP, new Stopped("vm"));
        assertThat(spans())
                .containsExactly(new Stretch(1000, 5000, "1 512 1024"), new Stretch(5000, UsageTable.OPEN, "0 0 1024"));
    }

    @Test
    void theTimeBetweenABackupAndItsRestoreIsNotCounted() {
        usage.beat(Instant.ofEpochMilli(5000));
        sql("UPDATE sandboxes SET state = 'suspended', machine = NULL, snapshot = 'restored'");
        long restoredAt = System.currentTimeMillis();
        commit(Transition.START, new Running("vm", null));

        assertThat(spans()).hasSize(2).startsWith(new Stretch(1000, 5000, "1 512 1024"));
        assertThat(spans().getLast().start).isGreaterThanOrEqualTo(restoredAt);
    }

    @Test
    void sandboxesThatAnOlderVersionMadeOrDeletedAreCaughtUpWith() {
        sql("DELETE FROM usage_records");
        usage.outOfStep().forEach(usage::catchUp);
        assertThat(spans()).map(Stretch::sizes).containsExactly("1 512 1024");

        sql("DELETE FROM sandboxes");
        usage.outOfStep().forEach(usage::catchUp);
        assertThat(spans()).map(Stretch::end).hasSize(1).doesNotContain(UsageTable.OPEN);
        assertThat(new HistoryTable(sandboxes.catalog).expire(Instant.now())).isTrue();
    }

    @Test
    void damagedLabelsDoNotStopAChangeOfState() {
        sql("UPDATE sandboxes SET labels = 'x'");
        commit(Transition.PAUSE, new Paused("vm"));
        assertThat(spans()).map(Stretch::sizes).containsExactly("1 512 1024", "0 512 1024");
    }
}
