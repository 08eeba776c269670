package dev.firepit.app.bench;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.app.server.RunningServer;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.vm.vmm.VmSize;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The benchmark's scratch server. What is timed goes over HTTP, and the set-up calls the services directly. */
record BenchServer(RunningServer services, ApiClient api) {
    static final List<String> TRUE = List.of("/bin/true");
    private static final Duration FILL_DEADLINE = Duration.ofMinutes(5);

    BenchSandbox create() {
        return BenchSandbox.create(api, SimpleRequests.defaultSandbox());
    }

    /**
     * Returns once the pool has exactly this many VMs, and the server has nothing left to prepare in the background.
     */
    void setPoolSize(int count) {
        Template base = services.templates().base();
        services.templates().setPool(base.reference(), Optional.of(new TemplateService.PoolSize(count, count)));
        long deadline = System.nanoTime() + FILL_DEADLINE.toNanos();
        while (services.pools().settledCount(base, VmSize.DEFAULT) != count) {
            if (System.nanoTime() - deadline > 0) {
                throw new FirepitException(
                        ErrorCode.VMM_FAULT, "the pool didn't fill; the host may be short of memory");
            }
            sleep(Duration.ofMillis(10));
        }
        prepareJails();
    }

    void prepareJails() {
        services.preparedJails().fill();
    }

    /** Lends the snapshot that {@link #create} restores. */
    TemplateSnapshots.PinnedSnapshot base() {
        return services.pools()
                .pinSnapshot(TenantId.DEFAULT, services.templates().base(), VmSize.DEFAULT);
    }

    SandboxAccess open(BenchSandbox sandbox) {
        return services.sandboxes().open(services.sandboxes().locate(sandbox.id()));
    }

    static void sleep(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new FirepitException(ErrorCode.INTERNAL, "the benchmark was interrupted", e);
        }
    }
}
