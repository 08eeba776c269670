package dev.firepit.app.server;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.host.ReservedSpaceFile;
import jakarta.inject.Singleton;

/** The jobs that keep disk space free for the catalog and the store, both while serving and while parking. */
@Singleton
record DiskSpaceJobs(PreparedHost host, Catalog catalog, BackgroundJobs jobs) {
    void start() {
        var ballast = new ReservedSpaceFile(host.data());
        catalog.onDiskFull(ballast::drop);
        jobs.repeatWhileBusy("keeping room for the catalog", 1000, ballast::restore);
        jobs.repeat("growing the store", 250, () -> host.store().grow(0));
    }
}
