package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.sandbox.SandboxChanges;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.telemetry.Cause;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;

/**
 * Starts the expiry of each sandbox whose time to live has ended. The catalog's index is the queue of deadlines, so this
 * keeps nothing for a sandbox, and sleeps until the first deadline or the next change.
 */
@Singleton
public final class ExpiryScheduler {
    /** The changes and the deadlines within this time share one query. */
    private static final Duration MIN_WAIT = Duration.ofMillis(100);

    private static final Duration RETRY_DELAY = Duration.ofMillis(500);

    /** Deadlines are on the wall clock, which can be set forward during the wait. */
    private static final Duration MAX_WAIT = Duration.ofSeconds(30);

    /** Another host can change a suspended sandbox's time to live, or be lost and leave its sandboxes to this one. */
    private static final Duration FLEET_WAIT = Duration.ofSeconds(1);

    private static final int MAX_STARTED_AT_ONCE = 100;

    private final Catalog catalog;
    private final SandboxTable table;
    private final ExpiryEnforcer enforcer;
    private final UpkeepScheduler upkeep;
    private final Lease lease;
    private final Clock clock;
    private final Trigger trigger = new Trigger();

    ExpiryScheduler(
            Catalog catalog,
            SandboxTable table,
            SandboxChanges changes,
            ExpiryEnforcer enforcer,
            UpkeepScheduler upkeep,
            Lease lease,
            Clock clock) {
        this.catalog = catalog;
        this.table = table;
        this.enforcer = enforcer;
        this.upkeep = upkeep;
        this.lease = lease;
        this.clock = clock;
        changes.watch((_, _) -> trigger.fireWithin(MIN_WAIT));
    }

    /** Is due when {@link #startDue} must be called. */
    public Trigger trigger() {
        return trigger;
    }

    public void startDue() {
        Instant now = clock.instant();
        // The query also finds those whose expiry is under way, and slow ones must not hide the rest.
        int limit = MAX_STARTED_AT_ONCE + upkeep.countUnderWay();
        List<SandboxRow> expired = lease.isHeld() ? table.expiredBy(now, limit) : List.of();
        expired.forEach(row -> upkeep.start(
                "expiring sandbox " + row.id(),
                () -> Cause.of(Cause.Type.EXPIRY).run(() -> enforcer.expire(row))));
        if (!expired.isEmpty()) {
            // An expiry may fail, or find that it must wait for a suspend.
            trigger.fireWithin(RETRY_DELAY);
        } else if (catalog.isShared()) {
            trigger.fireWithin(FLEET_WAIT);
        } else {
            table.firstExpiryAfter(now).ifPresent(next -> {
                Duration wait = Collections.min(List.of(Duration.between(clock.instant(), next), MAX_WAIT));
                trigger.fireWithin(Collections.max(List.of(wait, MIN_WAIT)));
            });
        }
    }
}
