package dev.firepit.app.server;

import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.fleet.LockTable;
import dev.firepit.base.error.Undo;
import dev.firepit.fleet.cluster.CapacityReporter;
import dev.firepit.fleet.cluster.HostIdentity;
import dev.firepit.fleet.cluster.Membership;
import dev.firepit.tenant.keys.ApiKeyService;
import jakarta.inject.Singleton;
import java.net.InetSocketAddress;
import java.net.URI;
import org.jboss.logging.Logger;

/** Registers this host with its fleet, and takes its lease. */
@Singleton
record MembershipPhase(
        PreparedHost host,
        URI url,
        AuthorityTable authorityTable,
        CapacityReporter capacity,
        Membership membership,
        ApiKeyService keys,
        LockTable locks,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {
    private static final Logger LOG = Logger.getLogger(MembershipPhase.class);

    @Override
    public void run() {
        DatabaseUrl.of(host.settings())
                .filter(DatabaseUrl::isUnverified)
                .ifPresent(database -> LOG.warnf(
                        "another server could pose as PostgreSQL at %s; put sslmode=verify-full in its URL", database));
        HostIdentity.recordFleet(host.data(), authorityTable.find().orElseThrow());
        var facts = capacity.facts(new InetSocketAddress(url.getHost(), url.getPort()));
        Undo leave = membership.join(facts, keys.ownDigest());
        shutdown.add(leave::close);
        jobs.repeat("releasing locks", 2000, locks::releasePending);
    }
}
