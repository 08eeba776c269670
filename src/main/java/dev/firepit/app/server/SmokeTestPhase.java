package dev.firepit.app.server;

import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.vm.machine.PreparedJailPool;
import jakarta.inject.Singleton;
import org.jboss.logging.Logger;

/**
 * Proves that a sandbox works, after an upgrade and on a fleet's host. It is the first phase that may start a VM, so
 * it also registers the cleanup of the pools.
 */
@Singleton
record SmokeTestPhase(
        PreparedHost host,
        PreparedJailPool preparedJails,
        PoolService pools,
        SmokeTest smokeTest,
        StartupMigration migration,
        ShutdownSteps shutdown)
        implements StartupPhase {
    private static final Logger LOG = Logger.getLogger(SmokeTestPhase.class);

    @Override
    public void run() {
        shutdown.add(preparedJails::close);
        shutdown.add(pools::drain);
        if (migration.isUpgrade()) {
            // Nothing that the old catalog names has been deleted so far, so a failure can still be undone.
            smokeTest.run();
            migration.finish();
            LOG.info("upgraded the catalog");
        }
        if (host.isInFleet()) {
            // This runs before the fleet places anything here. A create through the API might test another host.
            smokeTest.run();
        }
    }
}
