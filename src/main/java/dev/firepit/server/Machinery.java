package dev.firepit.server;

import dev.firepit.catalog.Catalog;
import dev.firepit.catalog.DatabaseUrl;
import dev.firepit.catalog.SnapshotReferences;
import dev.firepit.fleet.Identity;
import dev.firepit.host.Cgroups;
import dev.firepit.host.DataFolder;
import dev.firepit.host.Lease;
import dev.firepit.host.Store;
import dev.firepit.image.GuestImage;
import dev.firepit.machine.Berths;
import dev.firepit.machine.Captures;
import dev.firepit.machine.Machines;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.machine.Platforms;
import dev.firepit.sandbox.Simulation;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.Artifacts;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.tenant.OperatorKey;
import dev.firepit.tenant.StartQueue;
import io.agroal.api.AgroalDataSource;
import io.quarkus.agroal.DataSource;
import io.quarkus.flyway.FlywayDataSource;
import jakarta.enterprise.inject.Instance;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import org.flywaydb.core.Flyway;

/** Makes the lower rows, which know nothing of injection, for the services that use it. */
@Singleton
final class Machinery {
    @Produces
    Settings settings() {
        return Server.launch().settings();
    }

    @Produces
    @Singleton
    Catalog catalog(
            Settings settings,
            Instance<AgroalDataSource> sqlite,
            Instance<Flyway> sqliteFlyway,
            @DataSource("fleet") Instance<AgroalDataSource> postgres,
            @FlywayDataSource("fleet") Instance<Flyway> postgresFlyway) {
        return DatabaseUrl.of(settings)
                .map(url -> Catalog.shared(
                        postgres.get(), postgresFlyway.get(), url, Identity.hostId(DataFolder.of(settings))))
                .orElseGet(() -> new Catalog(sqlite.get(), sqliteFlyway.get()));
    }

    @Produces
    @Singleton
    Lease lease(Catalog catalog) {
        return new Lease(catalog.isShared());
    }

    @Produces
    Simulation simulation() {
        return new Simulation(Server.launch().purpose().kind() == Server.Kind.SIMULATING);
    }

    @Produces
    Store store() {
        return Server.launch().store();
    }

    @Produces
    GuestImage image() {
        return Server.launch().setup().image();
    }

    @Produces
    OperatorKey keys() {
        return Server.launch().keys();
    }

    @Produces
    @Singleton
    Cgroups cgroups() {
        return Cgroups.open();
    }

    @Produces
    @Singleton
    Berths berths(Settings settings, Store store, Platforms platforms, Cgroups cgroups) {
        return new Berths(settings, store, platforms, cgroups);
    }

    @Produces
    @Singleton
    MemoryBudget budget(Settings settings) {
        return new MemoryBudget(settings);
    }

    @Produces
    @Singleton
    StartQueue queue(Settings settings) {
        return StartQueue.of(settings);
    }

    @Produces
    @Singleton
    Artifacts artifacts(Store store) {
        return new Artifacts(store);
    }

    @Produces
    @Singleton
    Snapshots snapshots(Store store) {
        return new Snapshots(store);
    }

    @Produces
    @Singleton
    SnapshotKeeper keeper(Snapshots snapshots, SnapshotReferences references) {
        return new SnapshotKeeper(snapshots, references);
    }

    @Produces
    @Singleton
    Platforms platforms(GuestImage image, Artifacts artifacts) {
        return new Platforms(Server.launch().setup().vmm(), image, artifacts);
    }

    @Produces
    @Singleton
    Machines machines(Settings settings, Store store, Platforms platforms, Berths berths, MemoryBudget budget) {
        return new Machines(settings, store, platforms, berths, budget);
    }

    @Produces
    @Singleton
    Captures captures(Store store, Snapshots snapshots, Platforms platforms) {
        return new Captures(store, snapshots, platforms);
    }
}
