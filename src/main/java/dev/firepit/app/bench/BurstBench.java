package dev.firepit.app.bench;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.vm.machine.Machine;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/** Many creates at once with an empty pool, beside as many bare restores, as many at a time as the server starts. */
final class BurstBench implements Bench.Suite {
    private final BenchServer server;
    private final List<Integer> all;
    private final Samples bare;
    private final Samples creates;

    BurstBench(BenchServer server, BenchReport report, int count) {
        this.server = server;
        all = IntStream.range(0, count).boxed().toList();
        bare = report.add("bareBurstMs", count + " bare restores, ms");
        creates = report.add(
                "burstMs", count + " creates at once, empty pool, ms", BenchTarget.atMost(bare, "bare", 1.15));
    }

    @Override
    public void round() {
        server.setPoolSize(0);
        var made = new ConcurrentLinkedQueue<BenchSandbox>();
        try {
            creates.timeRun(() -> Parallel.forEach(all, all.size(), _ -> made.add(server.create())));
        } finally {
            made.forEach(BenchSandbox::close);
        }
        try (var source = server.base()) {
            server.prepareJails();
            bare.timeRun(() -> Parallel.forEach(
                    all,
                    server.services().queue().maxConcurrent(),
                    _ -> server.services().machines().restore(source.snapshot())));
        } finally {
            server.services().machines().running().forEach(Machine::destroy);
        }
    }
}
