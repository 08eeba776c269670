package dev.firepit.app.server;

import dev.firepit.build.jobs.BuildCleanup;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.vm.machine.PreparedJailPool;
import jakarta.inject.Singleton;

/** Prepares the default template, and starts the periodic jobs for builds, warm pools and prepared jails. */
@Singleton
record PoolJobsPhase(PoolService pools, BuildCleanup builds, PreparedJailPool preparedJails, BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        pools.prepareDefault();
        jobs.repeatWhileBusy("looking after builds", 2000, builds::sweep);
        jobs.repeatWhileBusy("watching the room for builds", 100, builds::stopIfOutOfRoom);
        jobs.repeat("filling the pools", 100, pools::refill);
        jobs.repeat("noting which templates are in use", pools.useCheckMillis(), pools::noteTemplatesInUse);
        jobs.repeat("preparing jails", 100, preparedJails::replenish);
    }
}
