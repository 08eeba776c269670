package dev.firepit.app.bench;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.sandbox.pool.PageWarmer;
import dev.firepit.vm.machine.Machine;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Measures a create from the pool, and compares it with the least that one could cost and with a container. */
final class PoolBench implements Bench.Suite {
    /** Both sides wait this long after their VM's pause, so that neither finds the CPU's caches warmer. */
    static final Duration REST = Duration.ofMillis(50);

    private final BenchServer server;
    private final Optional<Runnable> container;
    private final Samples floor;
    private final Samples pooled;
    private final Samples hits;
    private final Samples firstCommand;

    PoolBench(BenchServer server, BenchReport report, Samples bare, Optional<RuncContainer> runc) {
        this.server = server;
        floor = report.add("poolFloorMs", "Pool floor, ms");
        var targets = new ArrayList<>(List.of(
                BenchTarget.atMost(floor, "the floor", 1.25),
                BenchTarget.atMost(floor, "the floor", 4).atPercentile(99)));
        container = runc.map(bundle -> {
            Samples times = report.add("runcMs", "runc run /bin/true, ms");
            targets.add(BenchTarget.atMost(times, "runc", 1));
            return () -> ProgramBench.time(times, bundle.command());
        });
        pooled = report.add("poolCreateMs", "Create from the pool, ms", targets.toArray(BenchTarget[]::new));
        hits = report.add("poolHitPercent", "  found a warm VM, %");
        firstCommand =
                report.add("poolCreateAndRunMs", "  and run /bin/true, ms", BenchTarget.atMost(bare, "bare", 0.3));
    }

    Samples pooled() {
        return pooled;
    }

    @Override
    public void round() {
        server.setPoolSize(1);
        BenchServer.sleep(REST);
        long hitsBefore = server.services().pools().hits();
        try (var _ = firstCommand.time(this::createAndRun)) {
            hits.add(100.0 * (server.services().pools().hits() - hitsBefore));
            server.setPoolSize(0);
        }
        measureFloor();
        container.ifPresent(Runnable::run);
    }

    private BenchSandbox createAndRun() {
        BenchSandbox sandbox = pooled.time(server::create);
        sandbox.run(BenchServer.TRUE);
        return sandbox;
    }

    private void measureFloor() {
        try (var source = server.base();
                var undo = new Undo()) {
            Machine machine = undo.add(server.services().machines().restore(source.snapshot()), Machine::destroy);
            PageWarmer.warm(machine, server.services().templates().base());
            server.prepareJails();
            BenchServer.sleep(REST);
            var row = List.of(new AuditTable.Row(
                    Ids.next(), TenantId.DEFAULT, "", Instant.now(), null, null, null, "", "", "", null, List.of()));
            floor.timeRun(() -> {
                server.api().requireHealth();
                machine.resume();
                machine.guest().awaitReady(Duration.ofMinutes(1), machine::isAlive);
                server.services().audit().append(row);
            });
        }
    }
}
