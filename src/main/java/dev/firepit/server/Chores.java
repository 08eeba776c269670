package dev.firepit.server;

import dev.firepit.backup.Staging;
import dev.firepit.build.BuildUpkeep;
import dev.firepit.catalog.Catalog;
import dev.firepit.catalog.LockTable;
import dev.firepit.egress.EgressLog;
import dev.firepit.error.Undo;
import dev.firepit.fleet.Drain;
import dev.firepit.fleet.Offers;
import dev.firepit.host.Ballast;
import dev.firepit.host.Cgroups;
import dev.firepit.host.Chore;
import dev.firepit.host.DataFolder;
import dev.firepit.sandbox.Events;
import dev.firepit.sandbox.Metrics;
import dev.firepit.sandbox.Pressure;
import dev.firepit.sandbox.Recovery;
import dev.firepit.sandbox.Trims;
import dev.firepit.sandbox.Upkeep;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.template.ArtifactSweep;
import dev.firepit.template.TemplateSnapshots;
import dev.firepit.tenant.AuditLog;
import dev.firepit.tenant.StoredBytes;
import dev.firepit.vmm.firecracker.Firecracker;
import dev.firepit.web.Guard;
import jakarta.enterprise.inject.Instance;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** What a server does over and over, and how often. Each chore runs until {@code stopping} is closed. */
record Chores(Instance<Object> parts, Undo stopping) {
    void keepRoom(Server.Launch launch) {
        var ballast = new Ballast(DataFolder.of(launch.settings()));
        part(Catalog.class).whenFull(ballast::drop);
        repeat("keeping room for the catalog", 1000, ballast::restore);
        repeat("growing the store", 250, () -> launch.store().grow(0));
    }

    void serveFleet() {
        Offers offers = part(Offers.class);
        offers.report();
        part(TemplateSnapshots.class).hold();
        repeat("reporting to the fleet", 250, offers::report);
        repeat("holding templates", 60_000, part(TemplateSnapshots.class)::hold);
        repeat("moving sandboxes", 500, part(Drain.class)::step);
        repeat("ending VMs that other hosts have taken", 5000, part(Recovery.class)::endUnowned);
    }

    void reclaim() {
        part(TemplateSnapshots.class).forgetOutdated();
        // These look at every snapshot, so the start doesn't wait for them.
        var swept = new AtomicBoolean();
        repeat("reclaiming snapshots", 100, () -> {
            if (!swept.get()) {
                part(SnapshotKeeper.class).collectLeftovers();
                part(ArtifactSweep.class).run();
                swept.set(true);
            }
        });
        stopping.add(part(BuildUpkeep.class), BuildUpkeep::stop).recover();
    }

    void keepHouse() {
        repeat("looking after sandboxes", 500, part(Upkeep.class)::sweep);
        SnapshotKeeper keeper = stopping.add(part(SnapshotKeeper.class), SnapshotKeeper::collect);
        repeat("collecting snapshots", 250, keeper::collect);
        repeat(
                "clearing up after backups",
                2000,
                () -> Staging.reclaim(DataFolder.of(Server.launch().settings())));
        EgressLog egressLog = part(EgressLog.class);
        repeat("writing the egress logs", 500, egressLog::flush);
        repeat(
                "expiring egress logs",
                Math.clamp(egressLog.afterlife().toMillis(), 1000, 60_000),
                onOneHost(egressLog::expire));
        repeat("trimming disks", 2000, part(Trims.class)::sweep);
        repeat("reading metrics", (int) Metrics.PERIOD.toMillis(), part(Metrics.class)::sample);
        if (Server.launch().setup().vmm() instanceof Firecracker) {
            repeat("confining KVM's timers", 2000, part(Cgroups.class)::confineTimerThreads);
        }
    }

    void watchTenants() {
        AuditLog audit = part(AuditLog.class);
        repeat("writing the audit log", 250, audit::flush);
        repeat("expiring the audit log", 2000, audit::expire);
        repeat("trimming events", 2000, onOneHost(part(Events.class)::trim));
        repeat("ending the streams of lapsed keys", 1000, part(Guard.class)::cutOffLapsed);
        repeat("measuring what tenants store", 500, part(StoredBytes.class)::refresh);
        Pressure pressure = part(Pressure.class);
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
        stopping.add(new Chore(name, Duration.ofMillis(pauseMillis), step), Chore::close);
    }

    private <T> T part(Class<T> type) {
        return parts.select(type).get();
    }
}
