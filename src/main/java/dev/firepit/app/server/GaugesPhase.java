package dev.firepit.app.server;

import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.store.Store;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.http.core.ConnectionLimiter;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.machine.MemoryBudget;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;

/** Registers the metrics that are read when Prometheus asks. */
@Singleton
final class GaugesPhase implements StartupPhase {
    private static final double MIB = 1 << 20;

    private final Meters meters;
    private final TenantUsage usage;
    private final PoolService pools;
    private final StartQueue queue;
    private final Store store;
    private final MemoryBudget budget;
    private final ConnectionLimiter connections;
    private Map<String, Long> states = Map.of();
    private long countedAt;

    GaugesPhase(
            Meters meters,
            TenantUsage usage,
            PoolService pools,
            StartQueue queue,
            Store store,
            MemoryBudget budget,
            ConnectionLimiter connections) {
        this.meters = meters;
        this.usage = usage;
        this.pools = pools;
        this.queue = queue;
        this.store = store;
        this.budget = budget;
        this.connections = connections;
    }

    @Override
    public void run() {
        for (SandboxState state : SandboxState.values()) {
            meters.gauge("firepit.sandboxes", "Sandboxes by state", () -> count(state), "state", state.wireName());
        }
        meters.gauge("firepit.pool.warm", "Warm VMs", pools::countAll);
        meters.gauge("firepit.queue.length", "Starts that wait for their turn", queue::length);
        meters.gauge("firepit.connections", "Open connections to the server", connections::count);
        meters.gauge("firepit.store.size.bytes", "The store as it has grown so far", () -> (double) store.totalBytes());
        meters.gauge("firepit.store.free.bytes", "What is free of that", () -> (double) store.freeBytes());
        meters.gauge("firepit.store.floor.bytes", "With less free, new work is refused", () -> (double) store.floor());
        meters.gauge(
                "firepit.memory.promised.bytes", "The sizes of all VMs", () -> (double) budget.committedMib() * MIB);
        meters.gauge(
                "firepit.memory.budget.bytes", "The most that may be promised", () -> (double) budget.totalMib() * MIB);
        meters.gauge(
                "firepit.memory.available.bytes",
                "What the host really has left",
                () -> (double) budget.availableMib() * MIB);
        meters.gauge(
                "process.resident.memory.bytes", "The server's own memory", () -> HostInfo.ownMemoryMib("VmRSS") * MIB);
    }

    /** Caches the counts briefly, so that one query serves all the states of a scrape. */
    private synchronized double count(SandboxState state) {
        if (countedAt == 0
                || System.nanoTime() - countedAt > Duration.ofMillis(50).toNanos()) {
            states = usage.states();
            countedAt = System.nanoTime();
        }
        return states.getOrDefault(state.wireName(), 0L).doubleValue();
    }
}
