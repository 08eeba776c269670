package dev.firepit.app.server;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.LeaseTable;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Singleton;

/** Migrates the catalog for {@code park}, and keeps it writable for as long as parking takes. */
@Singleton
record ParkCatalogPhase(
        Settings settings,
        StartupMigration migration,
        DiskSpaceJobs diskSpace,
        Catalog catalog,
        HostTable hosts,
        ChangeNotifier changes,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        migration.begin();
        diskSpace.start();
        DatabaseUrl.of(settings).ifPresent(this::keepLease);
    }

    /** Parking may outlast the stopped server's lease, or begin after it has expired. */
    private void keepLease(DatabaseUrl url) {
        if (hosts.find(catalog.host()).isEmpty()) {
            return;
        }
        var length = settings.fleet().lease();
        var leases = new LeaseTable(url, catalog, changes, length);
        shutdown.add(leases::close);
        leases.joinIdle();
        jobs.repeat("renewing the lease", 1000, leases::renew);
    }
}
