package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Lease;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.lifecycle.NetworkService;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What happens to sandboxes with no caller. Each step gets a thread, so a stuck sandbox delays no other. */
@Singleton
public final class UpkeepScheduler {
    /** A sandbox may be deleted at any moment. One whose row is damaged shows that itself, and would fill the log. */
    private static final Set<ErrorCode> NOTHING_TO_DO = Set.of(ErrorCode.SANDBOX_NOT_FOUND, ErrorCode.RECORD_DAMAGED);

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final ExpiryEnforcer expiries;
    private final PolicyEnforcer policies;
    private final Lease lease;
    private final NetworkService networks;
    private final Set<String> underWay = ConcurrentHashMap.newKeySet();

    UpkeepScheduler(
            SandboxTable table,
            LiveSandboxes live,
            ExpiryEnforcer expiries,
            PolicyEnforcer policies,
            NetworkService networks,
            Lease lease) {
        this.networks = networks;
        this.lease = lease;
        this.policies = policies;
        this.table = table;
        this.live = live;
        this.expiries = expiries;
    }

    public void sweep() {
        live.forEach((id, machine) -> {
            machine.drainConsole();
            if (!machine.isAlive() && lease.holds()) {
                start("recording the failure of sandbox " + id, () -> {
                    try (var _ = live.turn(id)) {
                        live.noticeDeath(id);
                    }
                });
            }
        });
        if (!lease.holds()) {
            return;
        }
        for (SandboxRow row : table.withMachineAndPolicy()) {
            start("applying the policy of sandbox " + row.id(), () -> policies.apply(SandboxId.of(row)));
        }
        // After a read that has worked.
        networks.connectCutOff();
        for (SandboxRow row : table.expiredBy(Instant.now())) {
            start("expiring sandbox " + row.id(), () -> expiries.expire(row));
        }
    }

    /** Runs the step, unless one of that name is under way. */
    void start(String what, Runnable step) {
        if (!underWay.add(what)) {
            return;
        }
        Thread.startVirtualThread(() -> {
            try {
                step.run();
            } catch (RuntimeException | Error e) {
                if (!(e instanceof FirepitException known && NOTHING_TO_DO.contains(known.code()))) {
                    PeriodicJob.report(what, e);
                }
            } finally {
                underWay.remove(what);
            }
        });
    }
}
