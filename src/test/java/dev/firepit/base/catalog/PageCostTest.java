package dev.firepit.base.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxChanges;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.sqlite.ProgressHandler;
import org.sqlite.SQLiteDataSource;

/** Counts the steps of SQLite's virtual machine, which unlike a time is the same on every host. */
class PageCostTest {
    private static final TenantId OTHER = new TenantId("other");

    private final AtomicLong steps = new AtomicLong();

    @Test
    void pagesAndTheQueriesOfAStartCostTheSameAmongTenTimesTheRows(@TempDir Path folder) {
        Map<String, Long> few = costs(folder.resolve("few.db"), 1_000);
        Map<String, Long> many = costs(folder.resolve("many.db"), 10_000);
        assertThat(few.get("page")).isPositive();
        few.forEach((query, cost) -> assertThat(many.get(query)).as(query).isLessThanOrEqualTo(cost + 2));
    }

    private Map<String, Long> costs(Path file, int count) {
        Catalog catalog = filled(file, count);
        var sandboxes = new SandboxTable(catalog, new SandboxChanges());
        var checkpoints = new CheckpointTable(catalog);
        Optional<String> any = Optional.empty();
        Map<String, Runnable> queries = Map.ofEntries(
                Map.entry("page", () -> sandboxes.list(TenantId.DEFAULT, filter(Map.of()), "", 100)),
                Map.entry("later page", () -> sandboxes.list(TenantId.DEFAULT, filter(Map.of()), "00000500", 100)),
                Map.entry("another tenant's", () -> sandboxes.list(OTHER, filter(Map.of("all", "yes")), "", 100)),
                Map.entry(
                        "common label", () -> sandboxes.list(TenantId.DEFAULT, filter(Map.of("all", "yes")), "", 100)),
                Map.entry("absent label", () -> sandboxes.list(TenantId.DEFAULT, filter(Map.of("all", "no")), "", 100)),
                Map.entry("absent state", () -> sandboxes.list(TenantId.DEFAULT, filter(Map.of(), "running"), "", 100)),
                Map.entry(
                        "several states",
                        () -> sandboxes.list(TenantId.DEFAULT, filter(Map.of(), "paused", "suspended"), "", 100)),
                Map.entry(
                        "checkpoints",
                        () -> checkpoints.list(
                                TenantId.DEFAULT, new CheckpointTable.Filter(any, any, any, Map.of()), "", 100)),
                Map.entry(
                        "of one sandbox",
                        () -> checkpoints.list(
                                TenantId.DEFAULT,
                                new CheckpointTable.Filter(Optional.of("00000007"), any, any, Map.of()),
                                "",
                                100)),
                Map.entry("adoption", sandboxes::withMachine),
                Map.entry("unparking", sandboxes::parked),
                Map.entry("policies", () -> sandboxes.withPolicyAmong(List.of("00000007", "00000500"))),
                Map.entry("next expiry", () -> sandboxes.firstExpiryAfter(Instant.now())),
                Map.entry("restrained", sandboxes::pausedByHost),
                Map.entry("expiry", () -> sandboxes.expiredBy(Instant.now(), 100)),
                Map.entry("reference", () -> new SnapshotReferences(catalog).contains("none")));
        var costs = new HashMap<String, Long>();
        queries.forEach((name, query) -> {
            steps.set(0);
            query.run();
            costs.put(name, steps.get());
        });
        return costs;
    }

    private static SandboxTable.Filter filter(Map<String, String> labels, String... states) {
        return new SandboxTable.Filter(
                labels, List.of(states), Optional.empty(), Optional.empty(), Optional.empty(), false);
    }

    private Catalog filled(Path file, int count) {
        var source = new SQLiteDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                Connection connection = super.getConnection();
                ProgressHandler.setHandler(connection, 100, new ProgressHandler() {
                    @Override
                    protected int progress() {
                        steps.incrementAndGet();
                        return 0;
                    }
                });
                return connection;
            }
        };
        source.setUrl(Catalog.url(file));
        var catalog = new Catalog(
                source,
                Flyway.configure().dataSource(source).locations("catalog").load());
        catalog.migrate();
        catalog.write(List.of(
                Catalog.Statement.of("""
                        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
                        INSERT INTO sandboxes (id, tenant, host, epoch, state, template, cpus, memory_mib, disk_mib, env, defaults, labels, snapshot, lineage, created_at)
                        SELECT printf('%08d', i), 'default', 'local', 1, 'suspended', 'base', 1, 512, 4096, '{}', '{}', '{}', i, i, i FROM n""", count),
                Catalog.Statement.of("INSERT INTO sandbox_labels SELECT id, tenant, 'all', 'yes' FROM sandboxes"),
                Catalog.Statement.of("""
                        INSERT INTO checkpoints (id, tenant, sandbox, lineage, kind, origin, labels, snapshot, template, cpus, memory_mib, disk_mib, env, defaults, created_at)
                        SELECT id, tenant, id, lineage, 'full', 'request', '{}', snapshot, template, 1, 512, 4096, '{}', '{}', 0 FROM sandboxes""")));
        return catalog;
    }
}
