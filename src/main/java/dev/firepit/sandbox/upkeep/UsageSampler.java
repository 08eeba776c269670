package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.UsageSpans;
import dev.firepit.base.catalog.tenant.UsageTable;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.tenant.Tenant;
import dev.firepit.tenant.TenantService;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Records the parts of usage that no transaction announces: what tenants store, and that this host's VMs still exist.
 * Each of its two jobs must have one thread.
 */
@Singleton
public final class UsageSampler {
    /** Measuring reads every extent of every file, so it gets at most this share of the time. */
    private static final int COST_FACTOR = 100;

    /** On an idle server, only the expiry of caches and uploads changes what is stored. */
    private static final Duration IDLE_PERIOD = Duration.ofHours(1);

    private static final int CATCH_UP_AT_ONCE = 200;

    private final UsageTable table;
    private final UsageSpans spans;
    private final TenantService tenants;
    private final StorageMeter storage;
    private final LiveSandboxes live;
    private final ServerActivity activity;
    private final Duration period;
    private final Trigger beats = new Trigger();
    private final Trigger samples = new Trigger();
    private @Nullable Queue<String> outOfStep;
    private volatile boolean caughtUp;
    private long sampledAt = System.nanoTime() - IDLE_PERIOD.toNanos();

    UsageSampler(
            Settings settings,
            UsageTable table,
            UsageSpans spans,
            TenantService tenants,
            StorageMeter storage,
            LiveSandboxes live,
            ServerActivity activity) {
        this.table = table;
        this.spans = spans;
        this.tenants = tenants;
        this.storage = storage;
        this.live = live;
        this.activity = activity;
        period = settings.retention().usageSamplePeriod();
        live.watch(_ -> beats.fireWithin(period));
        samples.fireWithin(period);
    }

    /** Is due when {@link #beat} must be called, which is only while sandboxes have VMs. */
    public Trigger beatTrigger() {
        return beats;
    }

    /** At first it mends the spans that are out of step, since those must end at the last server's heartbeat. */
    public void beat() {
        if (outOfStep == null) {
            outOfStep = new ArrayDeque<>(spans.outOfStep());
        }
        for (int i = 0; i < CATCH_UP_AT_ONCE && !outOfStep.isEmpty(); i++) {
            spans.catchUp(outOfStep.element());
            outOfStep.remove();
        }
        caughtUp = outOfStep.isEmpty();
        if (!caughtUp) {
            beats.fireWithin(Duration.ZERO);
        } else if (!live.isEmpty()) {
            spans.beat(Instant.now());
            beats.fireWithin(period);
        }
    }

    /** Call this as the server stops, since its VMs may end before the next one starts. */
    public void beatLast() {
        if (caughtUp && !live.isEmpty()) {
            spans.beat(Instant.now());
        }
    }

    /** Is due when {@link #sampleStorage} must be called. */
    public Trigger sampleTrigger() {
        return samples;
    }

    public void sampleStorage() {
        long began = System.nanoTime();
        if (activity.wasBusySince(sampledAt) || began - sampledAt >= IDLE_PERIOD.toNanos()) {
            recordStorage();
            sampledAt = began;
        }
        samples.fireWithin(Collections.max(
                List.of(period, Duration.ofNanos(System.nanoTime() - began).multipliedBy(COST_FACTOR))));
    }

    private void recordStorage() {
        Map<TenantId, Long> recorded = new HashMap<>(table.storedMib());
        for (Tenant tenant : tenants.all()) {
            long mib = Math.ceilDiv(storage.recentBytes(tenant.id()), 1 << 20);
            if (mib != recorded.getOrDefault(tenant.id(), 0L)) {
                table.setStoredMib(tenant.id(), mib, Instant.now());
            }
            recorded.remove(tenant.id());
        }
        recorded.keySet().forEach(deleted -> table.setStoredMib(deleted, 0, Instant.now()));
    }
}
