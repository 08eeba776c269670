package dev.firepit.sandbox;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.host.Chore;
import dev.firepit.host.Lease;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What happens to sandboxes with no caller. Each step gets a thread, so a stuck sandbox delays no other. */
@Singleton
public final class Upkeep {
    /** A sandbox may be deleted at any moment. One whose row is damaged shows that itself, and would fill the log. */
    private static final Set<ErrorCode> NOTHING_TO_DO = Set.of(ErrorCode.SANDBOX_NOT_FOUND, ErrorCode.RECORD_DAMAGED);

    private final SandboxTable table;
    private final Residents residents;
    private final Expiries expiries;
    private final Policies policies;
    private final Lease lease;
    private final Networks networks;
    private final Set<String> underWay = ConcurrentHashMap.newKeySet();

    Upkeep(
            SandboxTable table,
            Residents residents,
            Expiries expiries,
            Policies policies,
            Networks networks,
            Lease lease) {
        this.networks = networks;
        this.lease = lease;
        this.policies = policies;
        this.table = table;
        this.residents = residents;
        this.expiries = expiries;
    }

    public void sweep() {
        residents.forEach((id, machine) -> {
            machine.drainConsole();
            if (!machine.isAlive() && lease.holds()) {
                start("recording the failure of sandbox " + id, () -> {
                    try (var _ = residents.turn(id)) {
                        residents.noticeDeath(id);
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
                    Chore.report(what, e);
                }
            } finally {
                underWay.remove(what);
            }
        });
    }
}
