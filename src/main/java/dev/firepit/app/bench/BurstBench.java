package dev.firepit.app.bench;

import dev.firepit.base.host.Parallel;
import dev.firepit.vm.machine.Machine;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/** Many creates at once with an empty pool, beside as many bare restores, as many at a time as the server starts. */
final class BurstBench implements Bench.Suite {
    private final BenchServer bench;
    private final List<Integer> all;
    private final Samples bare;
    private final Samples creates;

    BurstBench(BenchServer bench, BenchReport report, int count) {
        this.bench = bench;
        all = IntStream.range(0, count).boxed().toList();
        bare = report.add("bareBurstMs", count + " bare restores, ms");
        creates = report.add(
                "burstMs", count + " creates at once, empty pool, ms", BenchTarget.atMost(bare, "bare", 1.15));
    }

    @Override
    public void round() {
        bench.keepWarm(0);
        var made = new ConcurrentLinkedQueue<BenchSandbox>();
        try {
            creates.clock(() -> Parallel.forEach(all, all.size(), _ -> made.add(bench.create())));
        } finally {
            made.forEach(BenchSandbox::close);
        }
        try (var source = bench.base()) {
            bench.prepare();
            bare.clock(() -> Parallel.forEach(
                    all,
                    bench.live().queue().atOnce(),
                    _ -> bench.live().machines().restore(source.snapshot())));
        } finally {
            bench.live().machines().running().forEach(Machine::destroy);
        }
    }
}
