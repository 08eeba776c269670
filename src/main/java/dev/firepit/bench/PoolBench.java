package dev.firepit.bench;

import dev.firepit.catalog.AuditTable;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.Undo;
import dev.firepit.host.Ids;
import dev.firepit.machine.Machine;
import dev.firepit.pool.Rehearsal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A create from the pool, beside the least that one could cost, and beside a container. */
final class PoolBench implements Bench.Suite {
    /** Both sides wait this long after their VM's pause, so that neither finds the CPU's caches warmer. */
    static final Duration REST = Duration.ofMillis(50);

    private final Rig rig;
    private final Optional<Runnable> container;
    private final Samples floor;
    private final Samples pooled;
    private final Samples hits;
    private final Samples firstCommand;

    PoolBench(Rig rig, Report report, Samples bare, Optional<Container> runc) {
        this.rig = rig;
        floor = report.add("poolFloorMs", "Pool floor, ms");
        var targets = new ArrayList<>(List.of(
                Target.atMost(floor, "the floor", 1.25),
                Target.atMost(floor, "the floor", 4).atPercentile(99)));
        container = runc.map(bundle -> {
            Samples times = report.add("runcMs", "runc run /bin/true, ms");
            targets.add(Target.atMost(times, "runc", 1));
            return () -> ProgramBench.time(times, bundle.command());
        });
        pooled = report.add("poolCreateMs", "Create from the pool, ms", targets.toArray(Target[]::new));
        hits = report.add("poolHitPercent", "  found a warm VM, %");
        firstCommand = report.add("poolCreateAndRunMs", "  and run /bin/true, ms", Target.atMost(bare, "bare", 0.3));
    }

    Samples pooled() {
        return pooled;
    }

    @Override
    public void round() {
        rig.keepWarm(1);
        Rig.rest(REST);
        long hitsBefore = rig.live().pools().hits();
        try (var _ = firstCommand.time(this::createAndRun)) {
            hits.add(100.0 * (rig.live().pools().hits() - hitsBefore));
            rig.keepWarm(0);
        }
        measureFloor();
        container.ifPresent(Runnable::run);
    }

    private Workbench createAndRun() {
        Workbench sandbox = pooled.time(rig::create);
        sandbox.run(Rig.TRUE);
        return sandbox;
    }

    private void measureFloor() {
        try (var source = rig.base();
                var undo = new Undo()) {
            Machine machine = undo.add(rig.live().machines().restore(source.snapshot()), Machine::destroy);
            Rehearsal.perform(machine, rig.live().templates().base());
            rig.prepare();
            Rig.rest(REST);
            var row = List.of(new AuditTable.Row(
                    Ids.next(), TenantId.DEFAULT, "", Instant.now(), null, null, null, "", "", "", null, List.of()));
            floor.clock(() -> {
                rig.api().requireHealth();
                machine.resume();
                machine.guest().awaitAnswer(Duration.ofMinutes(1), machine::isAlive);
                rig.live().audit().append(row);
            });
        }
    }
}
