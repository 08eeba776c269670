package dev.firepit.bench;

import dev.firepit.host.Parallel;
import dev.firepit.machine.Machine;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/** Many creates at once with an empty pool, beside as many bare restores, as many at a time as the server starts. */
final class BurstBench implements Bench.Suite {
    private final Rig rig;
    private final List<Integer> all;
    private final Samples bare;
    private final Samples creates;

    BurstBench(Rig rig, Report report, int count) {
        this.rig = rig;
        all = IntStream.range(0, count).boxed().toList();
        bare = report.add("bareBurstMs", count + " bare restores, ms");
        creates = report.add("burstMs", count + " creates at once, empty pool, ms", Target.atMost(bare, "bare", 1.15));
    }

    @Override
    public void round() {
        rig.keepWarm(0);
        var made = new ConcurrentLinkedQueue<Workbench>();
        try {
            creates.clock(() -> Parallel.forEach(all, all.size(), _ -> made.add(rig.create())));
        } finally {
            made.forEach(Workbench::close);
        }
        try (var source = rig.base()) {
            rig.prepare();
            bare.clock(() -> Parallel.forEach(
                    all, rig.live().queue().atOnce(), _ -> rig.live().machines().restore(source.snapshot())));
        } finally {
            rig.live().machines().running().forEach(Machine::destroy);
        }
    }
}
