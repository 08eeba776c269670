package dev.firepit.bench;

import static dev.firepit.error.ErrorCode.VMM_FAULT;

import dev.firepit.bench.Report.Target;
import dev.firepit.catalog.TenantId;
import dev.firepit.client.ApiClient;
import dev.firepit.error.FirepitException;
import dev.firepit.server.Live;
import dev.firepit.template.Template;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** A create over HTTP, from the pool and with an empty one, beside a bare restore of the same snapshot. */
final class CreateBench implements Bench.Suite {
    private static final Duration FILL_DEADLINE = Duration.ofMinutes(5);

    private final Live live;
    private final ApiClient api;
    private final Template base;
    private final Samples bare;
    private final Samples pooled;
    private final Samples restored;

    CreateBench(Live live, ApiClient api, Report report) {
        this.live = live;
        this.api = api;
        base = live.templates().base();
        bare = report.add("bareRestoreMs", "Bare restore, ms");
        pooled = report.add("poolCreateMs", "Create from the pool, ms", new Target(bare, "bare", 0.25));
        restored = report.add("restoreCreateMs", "Create with an empty pool, ms", new Target(bare, "bare", 1.5));
    }

    Samples bare() {
        return bare;
    }

    Samples pooled() {
        return pooled;
    }

    @Override
    public void round() {
        keepWarm(1);
        String first = pooled.time(this::create);
        keepWarm(0);
        delete(first);

        live.slots().fill();
        delete(restored.time(this::create));

        try (var source = live.pools().lend(TenantId.DEFAULT, base, Size.DEFAULT)) {
            live.slots().fill();
            bare.time(() -> live.machines().restore(source.snapshot())).destroy();
        }
    }

    private String create() {
        return api.post("/sandboxes", ApiClient.object()).path("id").asText();
    }

    private void delete(String id) {
        api.delete("/sandboxes/" + id);
    }

    void keepWarm(int count) {
        live.templates().setPool(base.reference(), Optional.of(new Templates.PoolSize(count, count)));
        long deadline = System.nanoTime() + FILL_DEADLINE.toNanos();
        while (live.pools().settledCount(base, Size.DEFAULT) != count) {
            if (System.nanoTime() - deadline > 0 || Thread.currentThread().isInterrupted()) {
                throw new FirepitException(VMM_FAULT, "the pool didn't fill; the host may be short of memory");
            }
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        }
    }
}
