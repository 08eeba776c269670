package dev.firepit.bench;

/** A create over HTTP with an empty pool, beside a bare restore of the same snapshot. */
final class CreateBench implements Bench.Suite {
    private final Rig rig;
    private final Samples bare;
    private final Samples restored;

    CreateBench(Rig rig, Report report) {
        this.rig = rig;
        bare = report.add("bareRestoreMs", "Bare restore, ms");
        restored = report.add("restoreCreateMs", "Create with an empty pool, ms", Target.atMost(bare, "bare", 1.1));
    }

    Samples bare() {
        return bare;
    }

    @Override
    public void round() {
        rig.keepWarm(0);
        restored.time(rig::create).close();
        try (var source = rig.base()) {
            rig.prepare();
            bare.time(() -> rig.live().machines().restore(source.snapshot())).destroy();
        }
    }
}
