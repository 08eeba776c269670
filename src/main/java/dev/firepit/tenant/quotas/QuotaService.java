package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.TenantTable;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.store.Store;
import dev.firepit.tenant.Quota;
import dev.firepit.tenant.TenantService;
import dev.firepit.tenant.quotas.QuotaAccount.ClaimedVm;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Enforces each tenant's quota. A VM that is starting counts through its {@link Claim} until the catalog records it.
 */
@Singleton
public final class QuotaService {
    /**
     * A reservation of quota. Close it once its sandboxes are committed or have failed, or its build's VM has ended.
     */
    public interface Claim extends AutoCloseable {
        @Override
        void close();
    }

    /** How long one count of a tenant's sandboxes serves its claims, while it is far from its quota. */
    private static final Duration COUNT_LIFETIME = Duration.ofSeconds(1);

    private final TenantService tenants;
    private final TenantUsage usage;
    private final StorageMeter storageMeter;
    private final Store store;
    private final TenantTable table;
    private final Map<TenantId, QuotaAccount> accounts = new ConcurrentHashMap<>();
    private final Duration countLifetime;

    QuotaService(
            TenantService tenants,
            TenantUsage usage,
            StorageMeter storageMeter,
            Store store,
            TenantTable table,
            Catalog catalog) {
        // In a fleet, other hosts add to what a tenant uses.
        countLifetime = catalog.isShared() ? Duration.ZERO : COUNT_LIFETIME;
        this.table = table;
        this.tenants = tenants;
        this.usage = usage;
        this.storageMeter = storageMeter;
        this.store = store;
        tenants.watch(id ->
                accounts.computeIfPresent(id, (_, account) -> tenants.find(id).isPresent() ? account : null));
    }

    /** Reserves quota for sandboxes that are about to be created or forked, each of this size. */
    public Claim claimNew(TenantId tenant, List<String> ids, VmSize size) {
        requireStorageSpace(tenant);
        return claim(tenant, ids, new ClaimedVm(size, true), true);
    }

    /** Reserves quota for a sandbox that is coming back into memory. */
    public Claim claimForResume(TenantId tenant, String id, VmSize size) {
        store.requireHeadroom();
        storageMeter.admitResume(tenant);
        return claim(tenant, List.of(id), new ClaimedVm(size, true), false);
    }

    /** Reserves quota for a sandbox in memory that is about to get another size. Only what it gains is checked. */
    public Claim claimForResize(TenantId tenant, String id, VmSize from, VmSize to) {
        Quota quota = tenants.quotaOf(tenant);
        QuotaAccount account = account(tenant);
        // Until the commit it may end up with either size.
        var larger =
                new VmSize(Math.max(from.cpus(), to.cpus()), Math.max(from.memoryMib(), to.memoryMib()), to.diskMib());
        account.lock.lock();
        try {
            TenantUsage.Totals used = usage(tenant);
            check("vCPUs", used.cpus(), to.cpus() - from.cpus(), quota.cpus(), "suspend a sandbox");
            check(
                    "MiB of memory",
                    used.memoryMib(),
                    to.memoryMib() - from.memoryMib(),
                    quota.memoryMib(),
                    "suspend a sandbox");
            return account.add(List.of(id), new ClaimedVm(larger, true));
        } finally {
            account.lock.unlock();
        }
    }

    public Claim claimForBuild(TenantId tenant, VmSize size) {
        requireStorageSpace(tenant);
        return claim(tenant, List.of(Ids.next()), new ClaimedVm(size, false), false);
    }

    /**
     * Checks that a paused sandbox may continue. Being over the quota of stored bytes doesn't rule that out.
     *
     * @param pausedByHost whether the host paused it for lack of disk space, and would pause it again if that still
     *     holds
     */
    public void admitUnpause(TenantId tenant, boolean pausedByHost) {
        if (pausedByHost) {
            store.requireHeadroom();
        }
        storageMeter.admitResume(tenant);
    }

    /**
     * Refuses an operation that would store more, if the tenant is over its quota or the host is short of disk space.
     */
    public void requireStorageSpace(TenantId tenant) {
        storageMeter.requireWithinQuota(tenant);
        store.requireHeadroom();
    }

    /**
     * Warm VMs are evicted for any sandbox, so they count against a separate limit of the same size as the memory
     * quota.
     */
    public void checkWarm(TenantId tenant, long usedMib, long requestedMib) {
        check(
                "MiB of memory for warm VMs",
                usedMib,
                requestedMib,
                tenants.quotaOf(tenant).memoryMib(),
                "keep fewer warm");
    }

    public boolean allowsWarm(TenantId tenant, long mib) {
        Integer limit = tenants.quotaOf(tenant).memoryMib();
        return (limit == null || mib <= limit) && !storageMeter.isOverQuota(tenant);
    }

    public TenantUsage.Totals usage(TenantId tenant) {
        Map<String, ClaimedVm> claims = account(tenant).claims();
        TenantUsage.Totals totals = usage.totals(tenant, claims.keySet());
        for (ClaimedVm claim : claims.values()) {
            totals = claim.addTo(totals);
        }
        return totals;
    }

    private Claim claim(TenantId tenant, List<String> ids, ClaimedVm each, boolean areNew) {
        Quota quota = tenants.quotaOf(tenant);
        try (var undo = new Undo()) {
            Claim claim = undo.add(claimRoom(tenant, quota, ids, each, areNew), Claim::close);
            // This is a write, so it is made outside the account's lock, where a tenant's creates can share a commit.
            if (areNew && quota.createsPerMinute() != null) {
                spendCreates(tenant, ids.size(), quota.createsPerMinute());
            }
            undo.dismiss();
            return claim;
        }
    }

    private Claim claimRoom(TenantId tenant, Quota quota, List<String> ids, ClaimedVm each, boolean areNew) {
        QuotaAccount account = account(tenant);
        long count = ids.size();
        account.lock.lock();
        try {
            if (quota.sandboxes() != null || quota.cpus() != null || quota.memoryMib() != null) {
                var wanted = new TenantUsage.Totals(
                        areNew ? count : 0,
                        count * each.size().cpus(),
                        count * each.size().memoryMib());
                TenantUsage.Totals used =
                        account.boundOrCount(bound -> hasRoom(quota, bound, wanted), () -> usage(tenant));
                check("sandboxes", used.sandboxes(), wanted.sandboxes(), quota.sandboxes(), "delete some");
                check("vCPUs", used.cpus(), wanted.cpus(), quota.cpus(), "suspend a sandbox");
                check("MiB of memory", used.memoryMib(), wanted.memoryMib(), quota.memoryMib(), "suspend a sandbox");
            }
            return account.add(ids, each);
        } finally {
            account.lock.unlock();
        }
    }

    private static boolean hasRoom(Quota quota, TenantUsage.Totals used, TenantUsage.Totals wanted) {
        return !exceeds(used.sandboxes(), wanted.sandboxes(), quota.sandboxes())
                && !exceeds(used.cpus(), wanted.cpus(), quota.cpus())
                && !exceeds(used.memoryMib(), wanted.memoryMib(), quota.memoryMib());
    }

    private static boolean exceeds(long used, long requested, @Nullable Integer limit) {
        return limit != null && requested > 0 && used + requested > limit;
    }

    private static void check(String what, long used, long requested, @Nullable Integer limit, String remedy) {
        if (limit != null && exceeds(used, requested, limit)) {
            throw Quota.exceeded(what, used, requested, limit, remedy);
        }
    }

    private void spendCreates(TenantId tenant, long count, int perMinute) {
        var minute = Duration.ofMinutes(1);
        Duration wait = count > perMinute
                ? minute
                : table.spendCreates(tenant, minute.multipliedBy(count).dividedBy(perMinute), minute);
        if (wait.isPositive()) {
            throw new FirepitException(
                            QUOTA_EXCEEDED,
                            "the tenant's quota is %d creates a minute, and it has too few left; wait, or ask the operator for more"
                                    .formatted(perMinute))
                    .retryIn(wait);
        }
    }

    private QuotaAccount account(TenantId tenant) {
        return accounts.computeIfAbsent(tenant, _ -> new QuotaAccount(countLifetime));
    }
}
