package dev.firepit.app.bench;

/** A create over HTTP with an empty pool, beside a bare restore of the same snapshot. */
final class CreateBench implements Bench.Suite {
    private final BenchServer server;
    private final Samples bare;
    private final Samples restored;

    CreateBench(BenchServer server, BenchReport report) {
        this.server = server;
        bare = report.add("bareRestoreMs", "Bare restore, ms");
        restored =
                report.add("restoreCreateMs", "Create with an empty pool, ms", BenchTarget.atMost(bare, "bare", 1.1));
    }

    Samples bare() {
        return bare;
    }

    @Override
    public void round() {
        server.setPoolSize(0);
        restored.time(server::create).close();
        try (var source = server.base()) {
            server.prepareJails();
            bare.time(() -> server.services().machines().restore(source.snapshot()))
                    .destroy();
        }
    }
}
