package dev.firepit.tenant.usage;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.UsageTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.settings.Settings;
import dev.firepit.tenant.Caller;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Reports what tenants have used, and deletes the old records of it. */
@Singleton
public final class UsageService {
    private static final int MAX_BY_LABELS = 8;

    private static final int MAX_REPORTS_AT_ONCE = 2;
    private static final WaitLimit TURN =
            new WaitLimit(Duration.ofSeconds(30), ErrorCode.RATE_LIMITED, "ask for fewer at once, or try again later");

    private final UsageTable table;
    private final TrafficMeter traffic;
    private final Duration retention;

    /** A report can hold one of the catalog's few connections for long, so only some run at once. */
    private final Semaphore permits = new Semaphore(MAX_REPORTS_AT_ONCE, true);

    /** A tenant's reports take turns, so that it holds or waits for only one permit. */
    private final KeyedLocks<TenantId> turns = new KeyedLocks<>(TURN, _ -> "the tenant's other reports of usage");

    UsageService(Settings settings, UsageTable table, TrafficMeter traffic) {
        this.table = table;
        this.traffic = traffic;
        retention = settings.retention().usageRetention();
    }

    /** Reports on the caller's tenant. An operator who names no tenant gets every tenant, even a deleted one. */
    public UsageReport report(Caller caller, UsageQuery query) {
        if (query.byLabels().size()
                > Math.min(MAX_BY_LABELS, Set.copyOf(query.byLabels()).size())) {
            throw FirepitException.invalid("byLabel", "name up to %d labels, each once".formatted(MAX_BY_LABELS));
        }
        Catalog.skipIfLocked(traffic::flush);
        // The end is exclusive, and this millisecond may have traffic.
        Instant now = Instant.ofEpochMilli(System.currentTimeMillis() + 1);
        Instant to = query.to().filter(now::isAfter).orElse(now);
        Instant asked = query.from().orElse(Instant.ofEpochMilli(UsagePeriod.MONTH.startOf(to.toEpochMilli() - 1)));
        if (!asked.isBefore(to)) {
            throw FirepitException.invalid("from", "must be before 'to', and not in the future");
        }
        // Before this, only the spans that lasted longest are left. The report says where it really begins.
        Instant oldest = now.minus(retention);
        if (!oldest.isBefore(to)) {
            throw FirepitException.invalid("to", "usage is kept only since %s (usage.keep-seconds)".formatted(oldest));
        }
        Instant from = asked.isBefore(oldest) ? oldest : asked;
        boolean all = caller.key().isOperatorAdmin() && !caller.named();
        Optional<TenantId> tenant =
                all ? Optional.empty() : Optional.of(caller.tenant().id());
        boolean withLabels = !query.labels().isEmpty() || !query.byLabels().isEmpty();
        try (var _ = turns.lock(tenant.orElse(TenantId.EVERYONE));
                var _ = takePermit()) {
            return table.collect(tenant, from, to, withLabels, () -> new UsageTally(query, from, to), UsageTally::add)
                    .report();
        }
    }

    private KeyedLocks.Held takePermit() {
        try {
            if (!permits.tryAcquire(TURN.max().toNanos(), TimeUnit.NANOSECONDS)) {
                throw TURN.exceeded("other reports of usage");
            }
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
        return permits::release;
    }

    public void expire() {
        table.expire(Instant.now().minus(retention));
    }
}
