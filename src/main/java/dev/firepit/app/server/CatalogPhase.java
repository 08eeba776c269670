package dev.firepit.app.server;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.fleet.cluster.HostIdentity;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;

/**
 * Migrates the catalog, and checks that this host may use it.
 *
 * @param authority a provider, because the CA reads the catalog as it is created
 */
@Singleton
record CatalogPhase(
        PreparedHost host,
        StartupMigration migration,
        HostTable hosts,
        AuthorityTable authorityTable,
        Provider<CertificateAuthority> authority)
        implements StartupPhase {

    @Override
    public void run() {
        migration.begin();
        if (host.isInFleet()) {
            hosts.requireKnownFormat();
            HostIdentity.requireFleet(host.data(), authorityTable.find());
        }
        // This decrypts the CA's key, so that a wrong master key stops the start before anything is changed.
        var _ = authority.get();
    }
}
