package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.ChangeListener;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.LeaseTable;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.Undo;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Set;
import org.jboss.logging.Logger;

/** Renews this host's lease, fences the host while the lease is expired, and marks other expired hosts as lost. */
@Singleton
public final class Membership {
    private static final Logger LOG = Logger.getLogger(Membership.class);

    private final Settings settings;
    private final Catalog catalog;
    private final ChangeNotifier changes;
    private final HostTable hosts;
    private final Lease lease;
    private final StartupRecovery recovery;
    private final SandboxService sandboxes;
    private final GatewayFactory gateways;
    private final Duration leaseDuration;
    private volatile boolean draining;
    private volatile Set<String> lost = Set.of();
    /**
     * No host is marked lost before this time. After a PostgreSQL outage every lease has expired, and the other hosts
     * need time to renew theirs.
     */
    private volatile Lease.Moment graceEnd = Lease.Moment.now();

    private volatile Lease.Moment nextRenewal = Lease.Moment.now();
    private boolean fenced;

    Membership(
            Settings settings,
            Catalog catalog,
            ChangeNotifier changes,
            HostTable hosts,
            Lease lease,
            StartupRecovery recovery,
            SandboxService sandboxes,
            GatewayFactory gateways) {
        this.settings = settings;
        this.catalog = catalog;
        this.changes = changes;
        this.hosts = hosts;
        this.lease = lease;
        this.recovery = recovery;
        this.sandboxes = sandboxes;
        this.gateways = gateways;
        leaseDuration = settings.fleet().lease();
    }

    /**
     * Joins the fleet, which must happen before any VM is adopted. Closing the result stops the background jobs and
     * lets the lease expire.
     */
    public Undo join(HostRow.Facts facts, String keyDigest) {
        DatabaseUrl url = DatabaseUrl.of(settings).orElseThrow();
        try (var jobs = new Undo()) {
            LeaseTable leases = jobs.add(new LeaseTable(url, catalog, changes, leaseDuration), LeaseTable::close);
            ChangeListener listener = jobs.add(new ChangeListener(url, catalog, changes), ChangeListener::close);
            leases.join(facts, keyDigest);
            renew(leases);
            changes.subscribe(
                    ChangeNotifier.Topic.HOSTS,
                    () -> draining =
                            hosts.find(catalog.host()).filter(HostRow::draining).isPresent());
            jobs.add(
                    new PeriodicJob("renewing the lease", Duration.ofSeconds(1), () -> renew(leases)),
                    PeriodicJob::close);
            jobs.add(new PeriodicJob("watching the lease", Duration.ofMillis(100), this::fence), PeriodicJob::close);
            jobs.add(
                    new PeriodicJob(
                            "watching the other hosts", Duration.ofSeconds(1), () -> markExpiredHostsLost(leases)),
                    PeriodicJob::close);
            jobs.add(
                    new PeriodicJob("following the fleet's changes", Duration.ofMillis(5), listener::listen),
                    PeriodicJob::close);
            LOG.infof("in the fleet at %s as %s (%s)", url, facts.name(), catalog.host());
            return jobs.handOver();
        }
    }

    /** Answers from memory and never blocks, like {@link #isLost}. */
    public boolean isDraining() {
        return draining;
    }

    boolean isLost(String host) {
        return lost.contains(host);
    }

    private void renew(LeaseTable leases) {
        var requestedAt = Lease.Moment.now();
        if (!leases.renew()) {
            lease.extendUntil(requestedAt);
            leases.rejoin();
            LOG.warn("the fleet had given this host up; it keeps the sandboxes that no other has taken");
            return;
        }
        if (!lease.isHeld()) {
            // Other hosts may have taken sandboxes, or revoked keys and secrets, meanwhile.
            changes.reloadAll();
            recovery.reconcile();
        }
        if (nextRenewal.isPast()) {
            graceEnd = requestedAt.plus(leaseDuration.dividedBy(2));
        }
        nextRenewal = requestedAt.plus(Duration.ofSeconds(3));
        // End the lease a tenth early here, to allow for clocks that run at different speeds.
        lease.extendUntil(requestedAt.plus(leaseDuration.minus(leaseDuration.dividedBy(10))));
    }

    private void fence() {
        if (fenced == !lease.isHeld()) {
            return;
        }
        fenced = !fenced;
        if (fenced) {
            LOG.warn("the lease has lapsed, so sandboxes are cut off until it is renewed");
            gateways.reevaluateAll();
            sandboxes.disconnectAll();
        } else {
            LOG.info("the lease is renewed");
        }
    }

    private void markExpiredHostsLost(LeaseTable leases) {
        if (graceEnd.isPast() && !nextRenewal.isPast()) {
            leases.markOneHostLost().ifPresent(name -> LOG.warnf("the host %s is lost", name));
        }
        lost = hosts.lost();
    }
}
