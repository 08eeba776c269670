package dev.firepit.build;

import dev.firepit.catalog.Catalog;
import dev.firepit.host.Store;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.template.StartCommands;
import dev.firepit.template.TemplateSnapshots;
import dev.firepit.tenant.StoredBytes;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;

/** What happens to builds and their leavings with no caller. */
@Singleton
public final class BuildUpkeep {
    private final Jobs jobs;
    private final Uploads uploads;
    private final StepCache cache;
    private final TemplateSnapshots snapshots;
    private final StartCommands startCommands;
    private final Store store;
    private final Duration cacheLifetime;
    private final Stages stages;
    private final StoredBytes stored;
    private final Catalog catalog;

    BuildUpkeep(
            Settings settings,
            Jobs jobs,
            Uploads uploads,
            StepCache cache,
            TemplateSnapshots snapshots,
            StartCommands startCommands,
            Store store,
            Stages stages,
            StoredBytes stored,
            Catalog catalog) {
        this.catalog = catalog;
        this.jobs = jobs;
        this.uploads = uploads;
        this.cache = cache;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.store = store;
        cacheLifetime = Duration.ofDays(settings.integer(Setting.TEMPLATE_CACHE_DAYS));
        this.stages = stages;
        this.stored = stored;
    }

    public void recover() {
        jobs.failLeftovers();
    }

    public void stop() {
        jobs.stopAll();
    }

    /** Call ten times a second. */
    public void watchRoom() {
        jobs.all().forEach(stages::stopIfOutOfRoom);
        snapshots.stopBootsWithoutRoom();
        startCommands.abortThoseWithoutRoom();
    }

    public void sweep() {
        jobs.all().forEach(job -> job.log().flush());

        jobs.failUnowned("its end couldn't be recorded; the server's log has the details");
        snapshots.forgetOutdated();
        uploads.expire();
        cache.forget(Instant.now().minus(cacheLifetime), Integer.MAX_VALUE);
        // A tenant has no other way to be rid of its cache.
        stored.overQuota().forEach(cache::forgetAll);
        // Memory images first, since they cost only a boot to make again. A fleet's steps are every host's, so one that
        // is full leaves them.
        if ((store.isShort() || store.isBelowFloor()) && !snapshots.evictOne() && !catalog.isShared()) {
            cache.forget(Instant.now(), 1);
        }
    }
}
