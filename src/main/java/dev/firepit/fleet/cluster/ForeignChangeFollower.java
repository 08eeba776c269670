package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.sandbox.lifecycle.StartupRecovery;
import dev.firepit.sandbox.upkeep.PolicyScheduler;
import jakarta.inject.Singleton;

/**
 * Applies what other hosts have done to this host's sandboxes. That is rare: they take or delete one while this host
 * counts as lost, or commit a new policy for a suspended one just as it is resumed here. So an idle host reads only a
 * digest of its rows.
 */
@Singleton
public final class ForeignChangeFollower {
    private final SandboxTable table;
    private final StartupRecovery recovery;
    private final PolicyScheduler policies;
    private final ServerActivity activity;
    private String appliedDigest = "";

    ForeignChangeFollower(
            SandboxTable table, StartupRecovery recovery, PolicyScheduler policies, ServerActivity activity) {
        this.table = table;
        this.recovery = recovery;
        this.policies = policies;
        this.activity = activity;
    }

    /** Only one thread may call it. */
    public void follow() {
        String digest = table.digestOfOwnMachines();
        // A busy host may have started a VM, or read a policy, after the change that it has already applied.
        if (activity.isBusy() || !digest.equals(appliedDigest)) {
            recovery.endUnowned();
            policies.rereadAll();
            appliedDigest = digest;
        }
    }
}
