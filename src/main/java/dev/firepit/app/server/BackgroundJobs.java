package dev.firepit.app.server;

import dev.firepit.backup.StagingFolder;
import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.fleet.LockTable;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ballast;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.build.jobs.BuildCleanup;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.fleet.cluster.CapacityReporter;
import dev.firepit.fleet.cluster.HostDrainer;
import dev.firepit.http.core.Authenticator;
import dev.firepit.sandbox.EventService;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import dev.firepit.sandbox.template.ArtifactSweeper;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.sandbox.upkeep.MetricsSampler;
import dev.firepit.sandbox.upkeep.PressureMonitor;
import dev.firepit.sandbox.upkeep.TrimScheduler;
import dev.firepit.sandbox.upkeep.UpkeepScheduler;
import dev.firepit.tenant.audit.AuditLog;
import dev.firepit.tenant.quotas.StorageMeter;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.firecracker.Firecracker;
import jakarta.enterprise.inject.Instance;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** What a server does over and over, and how often. Each chore runs until {@code stopping} is closed. */
record BackgroundJobs(Instance<Object> parts, Undo stopping) {
    void keepRoom(Server.Launch launch) {
        var ballast = new Ballast(DataFolder.of(launch.settings()));
        part(Catalog.class).whenFull(ballast::drop);
        repeat("keeping room for the catalog", 1000, ballast::restore);
        repeat("growing the store", 250, () -> launch.store().grow(0));
    }

    void serveFleet() {
        CapacityReporter offers = part(CapacityReporter.class);
        offers.report();
        part(TemplateSnapshots.class).hold();
        repeat("reporting to the fleet", 250, offers::report);
        repeat("holding templates", 60_000, part(TemplateSnapshots.class)::hold);
        repeat("moving sandboxes", 500, part(HostDrainer.class)::step);
        repeat("ending VMs that other hosts have taken", 5000, part(StartupRecovery.class)::endUnowned);
    }

    void reclaim() {
        part(TemplateSnapshots.class).forgetOutdated();
        // These look at every snapshot, so the start doesn't wait for them.
        var swept = new AtomicBoolean();
        repeat("reclaiming snapshots", 100, () -> {
            if (!swept.get()) {
                part(SnapshotPins.class).collectLeftovers();
                part(ArtifactSweeper.class).run();
                swept.set(true);
            }
        });
        stopping.add(part(BuildCleanup.class), BuildCleanup::stop).recover();
    }

    void keepHouse() {
        repeat("looking after sandboxes", 500, part(UpkeepScheduler.class)::sweep);
        SnapshotPins pins = stopping.add(part(SnapshotPins.class), SnapshotPins::collect);
        repeat("collecting snapshots", 250, pins::collect);
        repeat(
                "clearing up after backups",
                2000,
                () -> StagingFolder.reclaim(DataFolder.of(Server.launch().settings())));
        EgressLog egressLog = part(EgressLog.class);
        repeat("writing the egress logs", 500, egressLog::flush);
        repeat(
                "expiring egress logs",
                Math.clamp(egressLog.afterlife().toMillis(), 1000, 60_000),
                onOneHost(egressLog::expire));
        repeat("trimming disks", 2000, part(TrimScheduler.class)::sweep);
        repeat("reading metrics", (int) MetricsSampler.PERIOD.toMillis(), part(MetricsSampler.class)::sample);
        if (Server.launch().setup().vmm() instanceof Firecracker) {
            repeat("confining KVM's timers", 2000, part(Cgroups.class)::confineTimerThreads);
        }
    }

    void watchTenants() {
        AuditLog audit = part(AuditLog.class);
        repeat("writing the audit log", 250, audit::flush);
        repeat("expiring the audit log", 2000, audit::expire);
        repeat("trimming events", 2000, onOneHost(part(EventService.class)::trim));
        repeat("ending the streams of lapsed keys", 1000, part(Authenticator.class)::cutOffLapsed);
        repeat("measuring what tenants store", 500, part(StorageMeter.class)::refresh);
        PressureMonitor pressure = part(PressureMonitor.class);
        repeat("watching the room on the host", 100, pressure::sweep);
        repeat("releasing sandboxes", 1000, pressure::relieve);
    }

    private Runnable onOneHost(Runnable step) {
        LockTable locks = part(LockTable.class);
        return () -> {
            if (locks.tryTake("housekeeping")) {
                step.run();
            }
        };
    }

    void repeat(String name, int pauseMillis, Runnable step) {
        stopping.add(new PeriodicJob(name, Duration.ofMillis(pauseMillis), step), PeriodicJob::close);
    }

    private <T> T part(Class<T> type) {
        return parts.select(type).get();
    }
}
