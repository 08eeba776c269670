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

/** Holds each tenant to its quota. A VM that is being started counts by its claim, until the catalog has it. */
@Singleton
public final class QuotaService {
    /** Close it once its sandboxes are committed or have failed, or its build's VM has ended. */
    public interface Claim extends AutoCloseable {
        @Override
        void close();
    }

    /** {@code sandbox} is false for a build's VM. */
    private record Claimed(VmSize size, boolean sandbox) {}

    private static final class Account {
        final ReentrantLock deciding = new ReentrantLock(true);
        final Map<String, Claimed> claims = new ConcurrentHashMap<>();
    }

    private final TenantService tenants;
    private final TenantUsage usage;
    private final StorageMeter stored;
    private final Store store;
    private final TenantTable table;
    private final Map<TenantId, Account> accounts = new ConcurrentHashMap<>();

    QuotaService(TenantService tenants, TenantUsage usage, StorageMeter stored, Store store, TenantTable table) {
        this.table = table;
        this.tenants = tenants;
        this.usage = usage;
        this.stored = stored;
        this.store = store;
        tenants.watch(id ->
                accounts.computeIfPresent(id, (_, account) -> tenants.find(id).isPresent() ? account : null));
    }

    /** For sandboxes that are to be created or forked, each of this size. */
    public Claim claimNew(TenantId tenant, List<String> ids, VmSize size) {
        requireRoom(tenant);
        return claim(tenant, ids, new Claimed(size, true), true);
    }

    /** For a sandbox that is coming back into memory. */
    public Claim claimAgain(TenantId tenant, String id, VmSize size) {
        store.requireHeadroom();
        stored.admitResume(tenant);
        return claim(tenant, List.of(id), new Claimed(size, true), false);
    }

    public Claim claimForBuild(TenantId tenant, VmSize size) {
        requireRoom(tenant);
        return claim(tenant, List.of(Ids.next()), new Claimed(size, false), false);
    }

    /**
     * For a paused sandbox that is to go on. Being over the quota of stored bytes doesn't rule that out.
     *
     * @param pausedByHost whether the host paused it for want of room, and so would only have to again
     */
    public void admitUnpause(TenantId tenant, boolean pausedByHost) {
        if (pausedByHost) {
            store.requireHeadroom();
        }
        stored.admitResume(tenant);
    }

    /** Refuses anything that would store more, while the tenant or the host has no room. */
    public void requireRoom(TenantId tenant) {
        stored.requireWithinQuota(tenant);
        store.requireHeadroom();
    }

    /** Warm VMs give way to any sandbox, so they have an allowance of their own, of the same size. */
    public void checkWarm(TenantId tenant, long heldMib, long wantedMib) {
        check(
                "MiB of memory for warm VMs",
                heldMib,
                wantedMib,
                tenants.quotaOf(tenant).memoryMib(),
                "keep fewer warm");
    }

    public boolean allowsWarm(TenantId tenant, long mib) {
        Integer most = tenants.quotaOf(tenant).memoryMib();
        return (most == null || mib <= most) && !stored.isOverQuota(tenant);
    }

    public TenantUsage.Totals usage(TenantId tenant) {
        Map<String, Claimed> claims = Map.copyOf(account(tenant).claims);
        TenantUsage.Totals kept = usage.totals(tenant, claims.keySet());
        return new TenantUsage.Totals(
                kept.sandboxes()
                        + claims.values().stream().filter(Claimed::sandbox).count(),
                kept.cpus()
                        + claims.values().stream()
                                .mapToLong(claim -> claim.size.cpus())
                                .sum(),
                kept.memoryMib()
                        + claims.values().stream()
                                .mapToLong(claim -> claim.size.memoryMib())
                                .sum());
    }

    private Claim claim(TenantId tenant, List<String> ids, Claimed each, boolean areNew) {
        Quota quota = tenants.quotaOf(tenant);
        Account account = account(tenant);
        long count = ids.size();
        account.deciding.lock();
        try {
            if (quota.sandboxes() != null || quota.cpus() != null || quota.memoryMib() != null) {
                TenantUsage.Totals held = usage(tenant);
                check("sandboxes", held.sandboxes(), areNew ? count : 0, quota.sandboxes(), "delete some");
                check("vCPUs", held.cpus(), count * each.size.cpus(), quota.cpus(), "suspend a sandbox");
                check(
                        "MiB of memory",
                        held.memoryMib(),
                        count * each.size.memoryMib(),
                        quota.memoryMib(),
                        "suspend a sandbox");
            }
            if (areNew && quota.createsPerMinute() != null) {
                spendCreates(tenant, count, quota.createsPerMinute());
            }
            ids.forEach(id -> account.claims.put(id, each));
        } finally {
            account.deciding.unlock();
        }
        return () -> ids.forEach(account.claims::remove);
    }

    private static void check(String what, long held, long wanted, @Nullable Integer most, String remedy) {
        if (most != null && wanted > 0 && held + wanted > most) {
            throw Quota.exceeded(what, held, wanted, most, remedy);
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
