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

/** A create from the pool, beside the least that one could cost, and beside a container. */
final class PoolBench implements Bench.Suite {
    /** Both sides wait this long after their VM's pause, so that neither finds the CPU's caches warmer. */
    static final Duration REST = Duration.ofMillis(50);

    private final BenchServer bench;
    private final Optional<Runnable> container;
    private final Samples floor;
    private final Samples pooled;
    private final Samples hits;
    private final Samples firstCommand;

    PoolBench(BenchServer bench, BenchReport report, Samples bare, Optional<RuncContainer> runc) {
        this.bench = bench;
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
        bench.keepWarm(1);
        BenchServer.rest(REST);
        long hitsBefore = bench.live().pools().hits();
        try (var _ = firstCommand.time(this::createAndRun)) {
            hits.add(100.0 * (bench.live().pools().hits() - hitsBefore));
            bench.keepWarm(0);
        }
        measureFloor();
        container.ifPresent(Runnable::run);
    }

    private BenchSandbox createAndRun() {
        BenchSandbox sandbox = pooled.time(bench::create);
        sandbox.run(BenchServer.TRUE);
        return sandbox;
    }

    private void measureFloor() {
        try (var source = bench.base();
                var undo = new Undo()) {
            Machine machine = undo.add(bench.live().machines().restore(source.snapshot()), Machine::destroy);
            PageWarmer.perform(machine, bench.live().templates().base());
            bench.prepare();
            BenchServer.rest(REST);
            var row = List.of(new AuditTable.Row(
                    Ids.next(), TenantId.DEFAULT, "", Instant.now(), null, null, null, "", "", "", null, List.of()));
            floor.clock(() -> {
                bench.api().requireHealth();
                machine.resume();
                machine.guest().awaitAnswer(Duration.ofMinutes(1), machine::isAlive);
                bench.live().audit().append(row);
            });
        }
    }
}
