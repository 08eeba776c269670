package dev.firepit.sandbox.pool;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.concurrent.TriggeredJob;
import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Duration;

/**
 * Keeps one VM warm for each template with a per-sandbox start command, while it has a sandbox in memory here. It asks
 * the catalog for those only while there are any, and for one window after anything that may have added one.
 */
@Singleton
final class StartCommandDemand {
    private static final long MAX_CHECK_MILLIS = 60_000;

    private final WarmPools pools;
    private final PoolFiller filler;
    private final TenantUsage usage;
    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final ChangeNotifier changes;
    private final Duration window;
    private final Trigger checks = new Trigger();
    private volatile long checkUntil;

    StartCommandDemand(
            Settings settings,
            WarmPools pools,
            PoolFiller filler,
            TenantUsage usage,
            TemplateService templates,
            TemplateSnapshots snapshots,
            ChangeNotifier changes) {
        this.pools = pools;
        this.filler = filler;
        this.usage = usage;
        this.templates = templates;
        this.snapshots = snapshots;
        this.changes = changes;
        this.window = settings.pool().window();
    }

    /** Starts the checks, which run until the result is closed. */
    TriggeredJob start() {
        changes.subscribe(ChangeNotifier.Topic.TEMPLATES, this::keepChecking);
        return new TriggeredJob("noting which templates are in use", checks, interval(), this::check);
    }

    /** Call this when a VM has started, which may be about to become a sandbox of such a template. */
    void keepChecking() {
        checkUntil = System.nanoTime() + window.toNanos();
        checks.fireWithin(interval());
    }

    /** Several checks fit in a window, so no pool's target expires between two of them. */
    private Duration interval() {
        return Duration.ofMillis(Math.min(window.toMillis() / 4, MAX_CHECK_MILLIS));
    }

    private void check() {
        usage.templatesInUse().forEach(this::noteUse);
        if (System.nanoTime() - checkUntil < 0) {
            checks.fireWithin(interval());
        }
    }

    private void noteUse(TenantUsage.TemplateUse use) {
        var size = new VmSize(use.cpus(), use.memoryMib(), use.diskMib());
        TemplateReference.tryParse(use.tenant(), use.template())
                .flatMap(templates::find)
                .filter(Template::startsPerSandbox)
                .ifPresent(template -> {
                    Pool pool = poolFor(pools, template, size);
                    pool.noteUse();
                    filler.review(pool);
                    snapshots.noteUse(template, pool.key().size());
                    keepChecking();
                });
    }

    /**
     * The pool that a sandbox of this size keeps warm. A size that no create has asked for, as after a resize, says
     * nothing about the next create, and a pool for it would cost a boot and a snapshot.
     */
    static Pool poolFor(WarmPools pools, Template template, VmSize size) {
        return pools.find(new PoolKey(template.reference(), size))
                .orElseGet(() -> pools.findOrAdd(new PoolKey(template.reference(), template.size())));
    }
}
