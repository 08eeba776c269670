package dev.firepit.app.server;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.SnapshotReferences;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.fleet.cluster.HostIdentity;
import dev.firepit.tenant.keys.OperatorKey;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.image.GuestImage;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.machine.PreparedJailPool;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
import io.agroal.api.AgroalDataSource;
import io.quarkus.agroal.DataSource;
import io.quarkus.flyway.FlywayDataSource;
import io.quarkus.vertx.http.HttpServer;
import jakarta.enterprise.inject.Instance;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.net.URI;
import java.time.Clock;
import java.time.ZoneOffset;
import org.flywaydb.core.Flyway;
import org.jspecify.annotations.Nullable;

/**
 * Makes beans of what was prepared before Quarkus started, and of the lower layers' classes that have no annotations.
 */
@Singleton
final class BeanProducers {
    /** Quarkus has no way to pass an object into its container, so this one is handed over in a static field. */
    private static volatile @Nullable PreparedHost handedOver;

    static void handOver(PreparedHost host) {
        handedOver = host;
    }

    @Produces
    PreparedHost host() {
        return requireNonNull(handedOver, "only Server starts Quarkus");
    }

    @Produces
    Settings settings(PreparedHost host) {
        return host.settings();
    }

    /** Where a client on this host reaches the server. */
    @Produces
    URI serverUrl(PreparedHost host, HttpServer http) {
        return host.listen().url(http.getPort());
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
                        postgres.get(), postgresFlyway.get(), url, HostIdentity.hostId(DataFolder.of(settings))))
                .orElseGet(() -> new Catalog(sqlite.get(), sqliteFlyway.get()));
    }

    @Produces
    @Singleton
    Lease lease(Catalog catalog) {
        return new Lease(catalog.isShared());
    }

    /** It ticks in milliseconds, as the catalog stores times, so that a new record equals the one read back later. */
    @Produces
    @Singleton
    Clock clock() {
        return Clock.tickMillis(ZoneOffset.UTC);
    }

    @Produces
    Store store(PreparedHost host) {
        return host.store();
    }

    @Produces
    GuestImage image(PreparedHost host) {
        return host.setup().image();
    }

    @Produces
    OperatorKey operatorKey(PreparedHost host) {
        return host.operatorKey();
    }

    @Produces
    @Singleton
    Cgroups cgroups() {
        return Cgroups.open();
    }

    @Produces
    @Singleton
    PreparedJailPool preparedJails(Settings settings, Store store, PlatformResolver platforms, Cgroups cgroups) {
        return new PreparedJailPool(settings, store, platforms, cgroups);
    }

    @Produces
    @Singleton
    HostMemory hostMemory() {
        return HostMemory.find();
    }

    @Produces
    @Singleton
    MemoryBudget budget(Settings settings, HostMemory memory) {
        return new MemoryBudget(settings, memory);
    }

    @Produces
    @Singleton
    StartQueue queue(Settings settings) {
        return StartQueue.of(settings);
    }

    @Produces
    @Singleton
    ArtifactStore artifacts(Store store) {
        return new ArtifactStore(store);
    }

    @Produces
    @Singleton
    SnapshotStore snapshots(Store store) {
        return new SnapshotStore(store);
    }

    @Produces
    @Singleton
    SnapshotPins pins(SnapshotStore snapshots, SnapshotReferences references) {
        return new SnapshotPins(snapshots, references);
    }

    @Produces
    @Singleton
    PlatformResolver platforms(PreparedHost host, GuestImage image, ArtifactStore artifacts) {
        return new PlatformResolver(host.setup().vmm(), image, artifacts);
    }

    @Produces
    @Singleton
    MachineService machines(
            Settings settings,
            Store store,
            PlatformResolver platforms,
            PreparedJailPool preparedJails,
            MemoryBudget budget) {
        return new MachineService(settings, store, platforms, preparedJails, budget);
    }

    @Produces
    @Singleton
    MachineCapturer captures(Store store, SnapshotStore snapshots, PlatformResolver platforms) {
        return new MachineCapturer(store, snapshots, platforms);
    }
}
