package dev.firepit.app.server;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.fleet.ChangeNotifier;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.LeaseTable;
import dev.firepit.base.catalog.fleet.LockTable;
import dev.firepit.base.catalog.maintenance.CatalogUpgrade;
import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.host.Systemd;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.telemetry.Traces;
import dev.firepit.build.jobs.BuildCleanup;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.build.jobs.UploadService;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.fleet.cluster.CapacityReporter;
import dev.firepit.fleet.cluster.HostIdentity;
import dev.firepit.fleet.cluster.Membership;
import dev.firepit.fleet.storage.BucketStorage;
import dev.firepit.http.core.ConnectionLimiter;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.peer.PeerTls;
import dev.firepit.sandbox.Readiness;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.lifecycle.ShutdownSuspender;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import dev.firepit.sandbox.lifecycle.StartupResumer;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.audit.AuditLog;
import dev.firepit.tenant.keys.ApiKeyService;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.machine.PreparedJailPool;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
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
public final class ServerLifecycle implements QuarkusApplication {
    private static final Logger LOG = Logger.getLogger(ServerLifecycle.class);

    /** Looked up step by step, so that a part that can't be made fails here, with its own sentence. */
    private final Instance<Object> parts;

    private final Undo stopping = new Undo();
    private final BackgroundJobs jobs;

    ServerLifecycle(Instance<Object> parts) {
        this.parts = parts;
        jobs = new BackgroundJobs(parts, stopping);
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
            RunningServer live = start(Server.launch());
            Server.launch().purpose().job().ifPresentOrElse(job -> runJob(job, live), Quarkus::waitForExit);
            return 0;
        } catch (FirepitException e) {
            System.err.println("firepit: " + e.getMessage());
            return 1;
        }
    }

    private void runJob(Consumer<RunningServer> job, RunningServer live) {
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
        var upgrade = new CatalogUpgrade(DataFolder.of(launch.settings()));
        boolean upgrading = upgrade.begin(part(Catalog.class));
        jobs.keepRoom(launch);
        DatabaseUrl.of(launch.settings()).ifPresent(this::keepLease);
        jobs.repeat(
                "watching the VMMs", (int) MachineService.WATCH_PERIOD.toMillis(), part(MachineService.class)::watch);
        // Only the new catalog will name their snapshots. With no sandbox to park, the way back stays open.
        part(ShutdownSuspender.class).parkAll(upgrading ? upgrade::finish : () -> {});
    }

    /** Parking may outlast the stopped server's lease, or begin after it. */
    private void keepLease(DatabaseUrl url) {
        Catalog catalog = part(Catalog.class);
        if (part(HostTable.class).find(catalog.host()).isEmpty()) {
            return;
        }
        var length = Duration.ofSeconds(Server.launch().settings().integer(Setting.FLEET_LEASE_SECONDS));
        LeaseTable leases =
                stopping.add(new LeaseTable(url, catalog, part(ChangeNotifier.class), length), LeaseTable::close);
        leases.joinIdle();
        jobs.repeat("renewing the lease", 1000, leases::renew);
    }

    private synchronized void moveCatalog(DataFolder data) {
        stopping.add(() -> HostTeardown.releaseIfUnused(data));
        part(FleetJoin.class).run(data);
    }

    private synchronized RunningServer start(Server.Launch launch) {
        var data = DataFolder.of(launch.settings());
        URI url = launch.listen().url(part(HttpServer.class).getPort());
        ServerAddress.publish(data, url);
        stopping.add(() -> HostFiles.deleteEntry(data.serverAddress()));
        stopping.add(
                launch.purpose().kind() == Server.Kind.SCRATCH
                        ? () -> HostTeardown.wipe(data)
                        : () -> HostTeardown.releaseIfUnused(data));
        warn(launch);

        var upgrade = new CatalogUpgrade(data);
        boolean upgrading = upgrade.begin(part(Catalog.class));
        boolean shared = part(Catalog.class).isShared();
        if (shared) {
            part(HostTable.class).requireKnownFormat();
            HostIdentity.requireFleet(data, part(AuthorityTable.class).find());
        }
        // Opens what is encrypted, so that a wrong master key stops the start before anything is changed.
        CertificateAuthority authority = part(CertificateAuthority.class);
        if (shared) {
            stopping.add(part(BucketStorage.class), BucketStorage::close).start();
        }
        Optional<PemFiles> pemFiles = PemFiles.of(launch.settings());
        pemFiles.ifPresent(files -> jobs.repeat("rereading the TLS files", 1000, files::reloadIfChanged));
        Optional<PeerTls> peers = shared ? Optional.of(part(PeerTls.class)) : Optional.empty();
        new PortTls(pemFiles, peers, authority, part(SandboxDomain.class), part(ConnectionLimiter.class))
                .install(part(Vertx.class));
        part(TemplateService.class).follow();
        stopping.add(part(Traces.class), Traces::close);
        stopping.add(part(AuditLog.class), AuditLog::flush);
        stopping.add(part(EgressLog.class), EgressLog::flush);
        stopping.add(part(GatewayFactory.class), GatewayFactory::close);
        // Before anything can make a snapshot, since it notes where this server's own begin.
        part(SnapshotPins.class);

        if (shared) {
            join(launch, url);
        }
        part(StartupRecovery.class).run();
        jobs.repeat(
                "watching the VMMs", (int) MachineService.WATCH_PERIOD.toMillis(), part(MachineService.class)::watch);
        ParkSettings.save(launch.settings());
        jobs.keepRoom(launch);
        PreparedJailPool preparedJails = stopping.add(part(PreparedJailPool.class), PreparedJailPool::close);
        PoolService pools = stopping.add(part(PoolService.class), PoolService::drain);
        if (upgrading) {
            // Nothing that the old catalog names has been deleted so far.
            part(SmokeTest.class).run();
            upgrade.finish();
            LOG.info("upgraded the catalog");
        }
        if (shared) {
            // Before the fleet places anything here. A create through the API would prove some other host.
            part(SmokeTest.class).run();
        }
        jobs.reclaim();
        part(StartupResumer.class).run();
        jobs.keepHouse();
        jobs.watchTenants();
        part(Gauges.class).register();
        pools.prepareDefault();
        jobs.repeat("looking after builds", 2000, part(BuildCleanup.class)::sweep);
        jobs.repeat("watching the room for builds", 100, part(BuildCleanup.class)::watchRoom);
        jobs.repeat("filling the pools", 100, pools::tend);
        jobs.repeat("noting which templates are in use", pools.useCheckMillis(), pools::noteTemplatesInUse);
        jobs.repeat("making berths", 100, preparedJails::replenish);
        if (shared) {
            jobs.serveFleet();
        }
        announce(url);
        if (shared) {
            stopping.add(part(HostTable.class), hosts -> hosts.setServing(false))
                    .setServing(true);
        }
        return new RunningServer(
                url,
                launch.keys().admin(),
                part(SandboxService.class),
                pools,
                part(TemplateService.class),
                part(BuildService.class),
                part(UploadService.class),
                part(MachineService.class),
                part(MachineCapturer.class),
                part(SnapshotStore.class),
                part(PlatformResolver.class),
                preparedJails,
                authority,
                part(NetworkPolicyService.class),
                part(GatewayFactory.class),
                part(StartQueue.class),
                part(MemoryBudget.class),
                part(AuditTable.class));
    }

    private void join(Server.Launch launch, URI url) {
        HostIdentity.noteFleet(
                DataFolder.of(launch.settings()),
                part(AuthorityTable.class).find().orElseThrow());
        var facts = part(CapacityReporter.class).facts(new InetSocketAddress(url.getHost(), url.getPort()));
        stopping.add(
                part(Membership.class).join(facts, part(ApiKeyService.class).ownDigest()), Undo::close);
        jobs.repeat("releasing locks", 2000, part(LockTable.class)::releaseOwed);
    }

    private void announce(URI url) {
        stopping.add(part(Readiness.class), readiness -> readiness.set(false)).set(true);
        LOG.infof("ready at %s", url);
        Systemd.tell("READY=1\nSTATUS=ready at " + url);
        Systemd.watchdog()
                .ifPresent(limit -> jobs.repeat("telling the watchdog", (int) limit.toMillis() / 6, () -> {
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
            PeriodicJob.report("stopping", e);
        }
    }
}
