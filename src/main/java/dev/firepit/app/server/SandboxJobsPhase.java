package dev.firepit.app.server;

import dev.firepit.backup.StagingFolder;
import dev.firepit.base.host.Cgroups;
import dev.firepit.egress.approval.PendingApprovals;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.sandbox.upkeep.CrashRecorder;
import dev.firepit.sandbox.upkeep.ExpiryScheduler;
import dev.firepit.sandbox.upkeep.PolicyScheduler;
import dev.firepit.sandbox.upkeep.TrimScheduler;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.firecracker.Firecracker;
import jakarta.inject.Singleton;

/** Starts the jobs that maintain sandboxes, their snapshots and their egress logs. */
@Singleton
record SandboxJobsPhase(
        PreparedHost host,
        CrashRecorder crashes,
        ExpiryScheduler expiries,
        PolicyScheduler policies,
        NetworkService networks,
        SnapshotPins pins,
        EgressLog egressLog,
        PendingApprovals approvals,
        TrimScheduler trims,

        Cgroups cgroups,
        HousekeepingLock housekeeping,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        jobs.whenDue("recording crashes", crashes.trigger(), crashes::recordAll);
        jobs.whenDue("expiring sandboxes", expiries.trigger(), expiries::startDue);
        policies.rereadAll();
        jobs.whenDue("applying policies", policies.trigger(), policies::startDue);
        jobs.whenDue("opening gateways", networks.retryTrigger(), networks::retryFailedConnects);
        shutdown.add(pins::collect);
        jobs.whenDue("collecting snapshots", pins.collectionTrigger(), pins::collect);
        jobs.repeatWhileBusy("clearing up after backups", 2000, () -> StagingFolder.reclaim(host.data()));
        jobs.whenDue("recording approvals", approvals.flushTrigger(), approvals::flush);
        jobs.whenDue("writing the egress logs", egressLog.flushTrigger(), egressLog::flush);
        jobs.repeat(
                "expiring egress logs",
                Math.clamp(egressLog.retention().toMillis(), 1000, 60_000),
                housekeeping.onOneHost(egressLog::expire));
        jobs.repeatWhileBusy("trimming disks", 2000, trims::sweep);

        if (host.setup().vmm() instanceof Firecracker) {
            jobs.repeatWhileBusy("confining KVM's timers", 2000, cgroups::confineTimerThreads);
        }
    }
}
