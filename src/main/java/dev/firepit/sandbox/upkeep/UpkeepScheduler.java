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
import java.time.Clock;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Starts the background work on sandboxes. Each step has its own thread, so a stuck sandbox delays no other. */
@Singleton
public final class UpkeepScheduler {
    /** Errors that aren't logged: a sandbox may be deleted at any time, and a damaged one reports that itself. */
    private static final Set<ErrorCode> EXPECTED_ERRORS = Set.of(ErrorCode.SANDBOX_NOT_FOUND, ErrorCode.RECORD_DAMAGED);

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final ExpiryEnforcer expiries;
    private final PolicyEnforcer policies;
    private final Lease lease;
    private final NetworkService networks;
    private final Clock clock;
    private final Set<String> underWay = ConcurrentHashMap.newKeySet();

    UpkeepScheduler(
            SandboxTable table,
            LiveSandboxes live,
            ExpiryEnforcer expiries,
            PolicyEnforcer policies,
            NetworkService networks,
            Lease lease,
            Clock clock) {
        this.table = table;
        this.live = live;
        this.expiries = expiries;
        this.policies = policies;
        this.networks = networks;
        this.lease = lease;
        this.clock = clock;
    }

    public void sweep() {
        live.forEach((id, machine) -> {
            machine.drainConsole();
            if (!machine.isAlive() && lease.isHeld()) {
                start("recording the failure of sandbox " + id, () -> {
                    try (var _ = live.lock(id)) {
                        live.recordCrash(id);
                    }
                });
            }
        });
        if (!lease.isHeld()) {
            return;
        }
        for (SandboxRow row : table.withMachineAndPolicy()) {
            start("applying the policy of sandbox " + row.id(), () -> policies.apply(SandboxId.of(row)));
        }
        // The read above has just shown that the catalog is available.
        networks.retryFailedConnects();
        for (SandboxRow row : table.expiredBy(clock.instant())) {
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
                if (!(e instanceof FirepitException known && EXPECTED_ERRORS.contains(known.code()))) {
                    PeriodicJob.logFailure(what, e);
                }
            } finally {
                underWay.remove(what);
            }
        });
    }
}
