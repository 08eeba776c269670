package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.TenantTable;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.Store;
import dev.firepit.tenant.Quota;
import dev.firepit.tenant.TenantService;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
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

    /** {@code sandbox} is false for a build's VM. */
    private record ClaimedVm(VmSize size, boolean sandbox) {}

    private static final class Account {
        final ReentrantLock lock = new ReentrantLock(true);
        final Map<String, ClaimedVm> claims = new ConcurrentHashMap<>();
    }

    private final TenantService tenants;
    private final TenantUsage usage;
    private final StorageMeter storageMeter;
    private final Store store;
    private final TenantTable table;
    private final Map<TenantId, Account> accounts = new ConcurrentHashMap<>();

    QuotaService(TenantService tenants, TenantUsage usage, StorageMeter storageMeter, Store store, TenantTable table) {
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
        Account account = account(tenant);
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
            account.claims.put(id, new ClaimedVm(larger, true));
        } finally {
            account.lock.unlock();
        }
        return () -> account.claims.remove(id);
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
        Map<String, ClaimedVm> claims = Map.copyOf(account(tenant).claims);
        TenantUsage.Totals recorded = usage.totals(tenant, claims.keySet());
        return new TenantUsage.Totals(
                recorded.sandboxes()
                        + claims.values().stream().filter(ClaimedVm::sandbox).count(),
                recorded.cpus()
                        + claims.values().stream()
                                .mapToLong(claim -> claim.size.cpus())
                                .sum(),
                recorded.memoryMib()
                        + claims.values().stream()
                                .mapToLong(claim -> claim.size.memoryMib())
                                .sum());
    }

    private Claim claim(TenantId tenant, List<String> ids, ClaimedVm each, boolean areNew) {
        Quota quota = tenants.quotaOf(tenant);
        Account account = account(tenant);
        long count = ids.size();
        account.lock.lock();
        try {
            if (quota.sandboxes() != null || quota.cpus() != null || quota.memoryMib() != null) {
                TenantUsage.Totals used = usage(tenant);
                check("sandboxes", used.sandboxes(), areNew ? count : 0, quota.sandboxes(), "delete some");
                check("vCPUs", used.cpus(), count * each.size.cpus(), quota.cpus(), "suspend a sandbox");
                check(
                        "MiB of memory",
                        used.memoryMib(),
                        count * each.size.memoryMib(),
                        quota.memoryMib(),
                        "suspend a sandbox");
            }
            if (areNew && quota.createsPerMinute() != null) {
                spendCreates(tenant, count, quota.createsPerMinute());
            }
            ids.forEach(id -> account.claims.put(id, each));
        } finally {
            account.lock.unlock();
        }
        return () -> ids.forEach(account.claims::remove);
    }

    private static void check(String what, long used, long requested, @Nullable Integer limit, String remedy) {
        if (limit != null && requested > 0 && used + requested > limit) {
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

    private Account account(TenantId tenant) {
        return accounts.computeIfAbsent(tenant, _ -> new Account());
    }
}
