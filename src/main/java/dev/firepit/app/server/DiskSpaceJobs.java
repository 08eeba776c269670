package dev.firepit.app.server;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.store.ReservedSpaceFile;
import jakarta.inject.Singleton;
import java.time.Duration;

/** The jobs that keep disk space free for the catalog and the store, both while serving and while parking. */
@Singleton
record DiskSpaceJobs(PreparedHost host, Catalog catalog, BackgroundJobs jobs) {
    void start() {
        var ballast = new ReservedSpaceFile(host.data());
        catalog.onDiskFull(ballast::drop);
        jobs.repeatWhileBusy("keeping room for the catalog", 1000, ballast::restore);
        // A server's pressure job also grows the store when guests write. While parking there is no such job.
        Duration idlePause = host.mode() == ServerMode.PARKING ? Duration.ofMillis(250) : ServerActivity.IDLE_PAUSE;
        jobs.repeatWhileBusy("growing the store", 250, idlePause, host.store()::grow);
    }
}
