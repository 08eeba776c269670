package dev.firepit.app.server;

import dev.firepit.backup.StagingFolder;
import dev.firepit.base.host.Cgroups;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.sandbox.upkeep.MetricsSampler;
import dev.firepit.sandbox.upkeep.TrimScheduler;
import dev.firepit.sandbox.upkeep.UpkeepScheduler;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.firecracker.Firecracker;
import jakarta.inject.Singleton;

/** Starts the periodic jobs that maintain sandboxes, their snapshots and their egress logs. */
@Singleton
record SandboxJobsPhase(
        PreparedHost host,
        UpkeepScheduler upkeep,
        SnapshotPins pins,
        EgressLog egressLog,
        TrimScheduler trims,
        MetricsSampler metrics,
        Cgroups cgroups,
        HousekeepingLock housekeeping,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        jobs.repeat("looking after sandboxes", 500, upkeep::sweep);
        shutdown.add(pins::collect);
        jobs.repeat("collecting snapshots", 250, pins::collect);
        jobs.repeat("clearing up after backups", 2000, () -> StagingFolder.reclaim(host.data()));
        jobs.repeat("writing the egress logs", 500, egressLog::flush);
        jobs.repeat(
                "expiring egress logs",
                Math.clamp(egressLog.retention().toMillis(), 1000, 60_000),
                housekeeping.onOneHost(egressLog::expire));
        jobs.repeat("trimming disks", 2000, trims::sweep);
        jobs.repeat("reading metrics", MetricsSampler.PERIOD.toMillis(), metrics::sample);
        if (host.setup().vmm() instanceof Firecracker) {
            jobs.repeat("confining KVM's timers", 2000, cgroups::confineTimerThreads);
        }
    }
}
