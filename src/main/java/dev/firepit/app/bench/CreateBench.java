package dev.firepit.app.bench;

/** A create over HTTP with an empty pool, beside a bare restore of the same snapshot. */
final class CreateBench implements Bench.Suite {
    private final BenchServer bench;
    private final Samples bare;
    private final Samples restored;

    CreateBench(BenchServer bench, BenchReport report) {
        this.bench = bench;
        bare = report.add("bareRestoreMs", "Bare restore, ms");
        restored =
                report.add("restoreCreateMs", "Create with an empty pool, ms", BenchTarget.atMost(bare, "bare", 1.1));
    }

    Samples bare() {
        return bare;
    }

    @Override
    public void round() {
        bench.keepWarm(0);
        restored.time(bench::create).close();
        try (var source = bench.base()) {
            bench.prepare();
            bare.time(() -> bench.live().machines().restore(source.snapshot())).destroy();
        }
    }
}
