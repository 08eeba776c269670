package dev.firepit.build.jobs;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.sandbox.template.StartCommandRunner;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;

/** The background work for builds: recovery, shutdown, stopping those that run out of space, and cache eviction. */
@Singleton
public final class BuildCleanup {
    private final BuildScheduler scheduler;
    private final UploadService uploads;
    private final StepCache cache;
    private final TemplateSnapshots snapshots;
    private final StartCommandRunner startCommands;
    private final Store store;
    private final Duration cacheLifetime;
    private final StageFactory stages;
    private final StorageMeter stored;
    private final Catalog catalog;
    private final ServerActivity activity;

    BuildCleanup(
            Settings settings,
            BuildScheduler scheduler,
            UploadService uploads,
            StepCache cache,
            TemplateSnapshots snapshots,
            StartCommandRunner startCommands,
            Store store,
            StageFactory stages,
            StorageMeter stored,
            Catalog catalog,
            ServerActivity activity) {
        this.activity = activity;
        this.catalog = catalog;
        this.scheduler = scheduler;
        this.uploads = uploads;
        this.cache = cache;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.store = store;
        cacheLifetime = Duration.ofDays(settings.template().cacheDays());
        this.stages = stages;
        this.stored = stored;
    }

    public void recover() {
        scheduler.failLeftovers();
    }

    public void stop() {
        scheduler.stopAll();
    }

    /**
     * Stops the builds, boots and start commands that have run out of disk space or quota. Call this ten times a
     * second while the server is busy.
     */
    public void stopIfOutOfRoom() {
        scheduler.all().forEach(stages::stopIfOutOfRoom);
        snapshots.stopBootsIfOutOfRoom();
        startCommands.abortIfOutOfRoom();
    }

    public void sweep() {
        if (!scheduler.all().isEmpty()) {
            // A build that downloads or unpacks an image has no VM to keep the server busy.
            activity.note();
        }
        scheduler.all().forEach(job -> job.log().flush());

        scheduler.failOrphaned("its end couldn't be recorded; the server's log has the details");
        snapshots.evictOutdated();
        uploads.expire();
        cache.evict(Instant.now().minus(cacheLifetime), Integer.MAX_VALUE);
        // A tenant can't delete its own build cache, so the cache is dropped when the tenant is over its quota.
        stored.overQuota().forEach(cache::evictAll);
        // Evict template snapshots first, since making one again costs only a boot. In a fleet all hosts share the
        // cached steps, so one full host doesn't evict them.
        if ((store.isLow() || store.isBelowFloor()) && !snapshots.evictOne() && !catalog.isShared()) {
            cache.evict(Instant.now(), 1);
        }
    }
}
