package dev.firepit.app.server;

import dev.firepit.build.jobs.BuildCleanup;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.vm.machine.PreparedJailPool;
import jakarta.inject.Singleton;

/** Prepares the default template, and starts the periodic jobs for builds, and begins to fill pools and jails. */
@Singleton
record PoolJobsPhase(
        PoolService pools,
        BuildCleanup builds,
        PreparedJailPool preparedJails,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        pools.prepareDefault();
        jobs.repeatWhileBusy("looking after builds", 2000, builds::sweep);
        jobs.repeatWhileBusy("watching the room for builds", 100, builds::stopIfOutOfRoom);
        shutdown.add(pools.startFilling());
        preparedJails.start();
    }
}
