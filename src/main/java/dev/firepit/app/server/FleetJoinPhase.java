package dev.firepit.app.server;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.maintenance.CatalogTransfer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.fleet.cluster.HostIdentity;
import io.agroal.api.AgroalDataSource;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.flywaydb.core.Flyway;

/**
 * Makes a single host the first of a fleet. It touches no VM, and until its last step the host can go on alone.
 *
 * @param sqlite resolved late, because a fleet's server has no SQLite, and Quarkus checks at every start that a data
 *     source which is injected directly is configured
 */
@Singleton
record FleetJoinPhase(
        PreparedHost host,
        Catalog fleet,
        AuthorityTable authority,
        Instance<AgroalDataSource> sqlite,
        Instance<Flyway> sqliteFlyway)
        implements StartupPhase {
    @Override
    public void run() {
        DataFolder data = host.data();
        long rows = CatalogTransfer.run(new Catalog(sqlite.get(), sqliteFlyway.get()), fleet);
        authority.find().ifPresent(row -> HostIdentity.recordFleet(data, row));
        setAside(data);
        System.out.printf(
                "Moved %d rows; this is host %s. Start its server with the fleet's settings, before any other host.%n",
                rows, fleet.host());
    }

    private static void setAside(DataFolder data) {
        try {
            Files.move(data.catalog(), data.movedCatalog(), StandardCopyOption.ATOMIC_MOVE);
            List.of("-wal", "-shm").forEach(suffix -> HostFiles.deleteEntry(Path.of(data.catalog() + suffix)));
            HostFiles.sync(data.root());
        } catch (IOException e) {
            throw FirepitException.couldNot("set aside " + data.catalog(), e);
        }
    }
}
