package dev.firepit.server;

import dev.firepit.bucket.Storage;
import dev.firepit.build.BuildUpkeep;
import dev.firepit.build.Builds;
import dev.firepit.build.Uploads;
import dev.firepit.catalog.AuditTable;
import dev.firepit.catalog.AuthorityTable;
import dev.firepit.catalog.Catalog;
import dev.firepit.catalog.Changes;
import dev.firepit.catalog.DatabaseUrl;
import dev.firepit.catalog.HostTable;
import dev.firepit.catalog.Leases;
import dev.firepit.catalog.LockTable;
import dev.firepit.catalog.Upgrade;
import dev.firepit.egress.Egress;
import dev.firepit.egress.EgressLog;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.fleet.Identity;
import dev.firepit.fleet.Membership;
import dev.firepit.fleet.Offers;
import dev.firepit.gateway.Gateways;
import dev.firepit.host.Cgroups;
import dev.firepit.host.Chore;
import dev.firepit.host.DataFolder;
import dev.firepit.host.HostFiles;
import dev.firepit.host.ServerAddress;
import dev.firepit.host.Systemd;
import dev.firepit.machine.Berths;
import dev.firepit.machine.Captures;
import dev.firepit.machine.Machines;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.machine.Platforms;
import dev.firepit.peer.PeerTls;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Parking;
import dev.firepit.sandbox.Readiness;
import dev.firepit.sandbox.Recovery;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.sandbox.Unparking;
import dev.firepit.secret.Authority;
import dev.firepit.settings.Setting;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.telemetry.Traces;
import dev.firepit.template.Templates;
import dev.firepit.tenant.ApiKeys;
import dev.firepit.tenant.AuditLog;
import dev.firepit.tenant.StartQueue;
import dev.firepit.web.Connections;
import dev.firepit.web.Domain;
import io.quarkus.runtime.ApplicationLifecycleManager;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.vertx.http.HttpServer;
import io.vertx.core.Vertx;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jboss.logging.Logger;

/** The steps from an open port to a ready server, and back. Stopping leaves sandboxes running. */
@Singleton
public final class Lifecycle implements QuarkusApplication {
    private static final Logger LOG = Logger.getLogger(Lifecycle.class);

    /** Looked up step by step, so that a part that can't be made fails here, with its own sentence. */
    private final Instance<Object> parts;

    private final Undo stopping = new Undo();
    private final Chores chores;

    Lifecycle(Instance<Object> parts) {
        this.parts = parts;
        chores = new Chores(parts, stopping);
    }

    @Override
    public int run(String... arguments) {
        try {
            if (Server.launch().purpose().kind() == Server.Kind.PARKING) {
                park(Server.launch());
                return 0;
            }
            if (Server.launch().purpose().kind() == Server.Kind.JOINING) {
                moveCatalog(DataFolder.of(Server.launch().settings()));
                return 0;
            }
            Live live = start(Server.launch());
            Server.launch().purpose().job().ifPresentOrElse(job -> runJob(job, live), Quarkus::waitForExit);
            return 0;
        } catch (FirepitException e) {
            System.err.println("firepit: " + e.getMessage());
            return 1;
        }
    }

    private void runJob(Consumer<Live> job, Live live) {
        var running = new RunningJob();
        synchronized (this) {
            // A signal that came during the start would never interrupt the job.
            if (ApplicationLifecycleManager.isVmShuttingDown()) {
                return;
            }
            stopping.add(running::interruptAndWait);
        }
        try (running) {
            job.accept(live);
        }
    }

    /** The API never opens, so no client can start a sandbox meanwhile. */
    private synchronized void park(Server.Launch launch) {
        var upgrade = new Upgrade(DataFolder.of(launch.settings()));
        boolean upgrading = upgrade.begin(part(Catalog.class));
        chores.keepRoom(launch);
        DatabaseUrl.of(launch.settings()).ifPresent(this::keepLease);
        chores.repeat("watching the VMMs", (int) Machines.WATCH_PERIOD.toMillis(), part(Machines.class)::watch);
        // Only the new catalog will name their snapshots. With no sandbox to park, the way back stays open.
        part(Parking.class).parkAll(upgrading ? upgrade::finish : () -> {});
    }

    /** Parking may outlast the stopped server's lease, or begin after it. */
    private void keepLease(DatabaseUrl url) {
        Catalog catalog = part(Catalog.class);
        if (part(HostTable.class).find(catalog.host()).isEmpty()) {
            return;
        }
        var length = Duration.ofSeconds(Server.launch().settings().integer(Setting.FLEET_LEASE_SECONDS));
        Leases leases = stopping.add(new Leases(url, catalog, part(Changes.class), length), Leases::close);
        leases.joinIdle();
        chores.repeat("renewing the lease", 1000, leases::renew);
    }

    private synchronized void moveCatalog(DataFolder data) {
        stopping.add(() -> Teardown.releaseIfUnused(data));
        part(Joining.class).run(data);
    }

    private synchronized Live start(Server.Launch launch) {
        var data = DataFolder.of(launch.settings());
        URI url = launch.listen().url(part(HttpServer.class).getPort());
        ServerAddress.publish(data, url);
        stopping.add(() -> HostFiles.deleteEntry(data.serverAddress()));
        stopping.add(
                launch.purpose().kind() == Server.Kind.SCRATCH
                        ? () -> Teardown.wipe(data)
                        : () -> Teardown.releaseIfUnused(data));
        warn(launch);

        var upgrade = new Upgrade(data);
        boolean upgrading = upgrade.begin(part(Catalog.class));
        boolean shared = part(Catalog.class).isShared();
        if (shared) {
            part(HostTable.class).requireKnownFormat();
            Identity.requireFleet(data, part(AuthorityTable.class).find());
        }
        // Opens what is encrypted, so that a wrong master key stops the start before anything is changed.
        Authority authority = part(Authority.class);
        if (shared) {
            stopping.add(part(Storage.class), Storage::close).start();
        }
        Optional<PemFiles> pemFiles = PemFiles.of(launch.settings());
        pemFiles.ifPresent(files -> chores.repeat("rereading the TLS files", 1000, files::reloadIfChanged));
        Optional<PeerTls> peers = shared ? Optional.of(part(PeerTls.class)) : Optional.empty();
        new PortTls(pemFiles, peers, authority, part(Domain.class), part(Connections.class)).install(part(Vertx.class));
        part(Templates.class).follow();
        stopping.add(part(Traces.class), Traces::close);
        stopping.add(part(AuditLog.class), AuditLog::flush);
        stopping.add(part(EgressLog.class), EgressLog::flush);
        stopping.add(part(Gateways.class), Gateways::close);
        // Before anything can make a snapshot, since it notes where this server's own begin.
        part(SnapshotKeeper.class);

        if (shared) {
            join(launch, url);
        }
        part(Recovery.class).run();
        chores.repeat("watching the VMMs", (int) Machines.WATCH_PERIOD.toMillis(), part(Machines.class)::watch);
        ParkSettings.save(launch.settings());
        chores.keepRoom(launch);
        Berths berths = stopping.add(part(Berths.class), Berths::close);
        Pools pools = stopping.add(part(Pools.class), Pools::drain);
        if (upgrading) {
            // Nothing that the old catalog names has been deleted so far.
            part(Trial.class).run();
            upgrade.finish();
            LOG.info("upgraded the catalog");
        }
        if (shared) {
            // Before the fleet places anything here. A create through the API would prove some other host.
            part(Trial.class).run();
        }
        chores.reclaim();
        part(Unparking.class).run();
        chores.keepHouse();
        chores.watchTenants();
        part(Gauges.class).register();
        pools.prepareDefault();
        chores.repeat("looking after builds", 2000, part(BuildUpkeep.class)::sweep);
        chores.repeat("watching the room for builds", 100, part(BuildUpkeep.class)::watchRoom);
        chores.repeat("filling the pools", 100, pools::tend);
        chores.repeat("noting which templates are in use", pools.useCheckMillis(), pools::noteTemplatesInUse);
        chores.repeat("making berths", 100, berths::replenish);
        if (shared) {
            chores.serveFleet();
        }
        announce(url);
        if (shared) {
            stopping.add(part(HostTable.class), hosts -> hosts.setServing(false))
                    .setServing(true);
        }
        return new Live(
                url,
                launch.keys().admin(),
                part(Sandboxes.class),
                pools,
                part(Templates.class),
                part(Builds.class),
                part(Uploads.class),
                part(Machines.class),
                part(Captures.class),
                part(Snapshots.class),
                part(Platforms.class),
                berths,
                authority,
                part(Egress.class),
                part(Gateways.class),
                part(StartQueue.class),
                part(MemoryBudget.class),
                part(AuditTable.class));
    }

    private void join(Server.Launch launch, URI url) {
        Identity.noteFleet(
                DataFolder.of(launch.settings()),
                part(AuthorityTable.class).find().orElseThrow());
        var facts = part(Offers.class).facts(new InetSocketAddress(url.getHost(), url.getPort()));
        stopping.add(part(Membership.class).join(facts, part(ApiKeys.class).ownDigest()), Undo::close);
        chores.repeat("releasing locks", 2000, part(LockTable.class)::releaseOwed);
    }

    private void announce(URI url) {
        stopping.add(part(Readiness.class), readiness -> readiness.set(false)).set(true);
        LOG.infof("ready at %s", url);
        Systemd.tell("READY=1\nSTATUS=ready at " + url);
        Systemd.watchdog()
                .ifPresent(limit -> chores.repeat("telling the watchdog", (int) limit.toMillis() / 6, () -> {
                    // Through the port, so that a stuck event loop counts as a stuck server.
                    if (ServerAddress.answers(url)) {
                        Systemd.tell("WATCHDOG=1");
                    }
                }));
        stopping.add(() -> Systemd.tell("STOPPING=1"));
    }

    private void warn(Server.Launch launch) {
        launch.setup().findings().stream()
                .filter(finding -> finding.level() == HostChecks.Level.WARNING)
                .forEach(finding -> LOG.warn(finding.text()));
        if (Cgroups.areOffered() && !part(Cgroups.class).areEnabled()) {
            LOG.warn("cgroup v2 is mounted but refused a group, so VMMs run with no CPU or memory limits");
        }
    }

    private <T> T part(Class<T> type) {
        return parts.select(type).get();
    }

    synchronized void stop(@Observes ShutdownEvent event) {
        try {
            stopping.close();
        } catch (RuntimeException e) {
            Chore.report("stopping", e);
        }
    }
}
