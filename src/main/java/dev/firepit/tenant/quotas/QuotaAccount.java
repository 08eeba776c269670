package dev.firepit.tenant.quotas;

import dev.firepit.base.catalog.tenant.TenantUsage.Totals;
import dev.firepit.vm.vmm.VmSize;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One tenant's claims. Counting what a tenant uses reads all of its sandboxes, which is too much for each create. So
 * this also keeps an upper bound: the last count, plus every claim since.
 */
final class QuotaAccount {
    /** {@code sandbox} is false for a build's VM. */
    record ClaimedVm(VmSize size, boolean sandbox) {
        Totals addTo(Totals totals) {
            return new Totals(
                    totals.sandboxes() + (sandbox ? 1 : 0),
                    totals.cpus() + size.cpus(),
                    totals.memoryMib() + size.memoryMib());
        }
    }

    /** Held from a check of the quota until its claim has been added. It guards the bound. */
    final ReentrantLock lock = new ReentrantLock(true);

    private final Map<String, ClaimedVm> open = new ConcurrentHashMap<>();
    private final Duration boundLifetime;
    private @Nullable Totals bound;
    private long countedAt;

    /** @param boundLifetime zero if anything but this account's claims can raise what the tenant uses */
    QuotaAccount(Duration boundLifetime) {
        this.boundLifetime = boundLifetime;
    }

    Map<String, ClaimedVm> claims() {
        return Map.copyOf(open);
    }

    /** Returns the upper bound if it passes the test, and otherwise counts. So no refusal rests on the bound. */
    Totals boundOrCount(Predicate<Totals> hasRoom, Supplier<Totals> count) {
        long now = System.nanoTime();
        if (bound == null || now - countedAt >= boundLifetime.toNanos() || !hasRoom.test(bound)) {
            bound = count.get();
            countedAt = now;
        }
        return bound;
    }

    QuotaService.Claim add(List<String> ids, ClaimedVm each) {
        for (String id : ids) {
            open.put(id, each);
            bound = bound == null ? null : each.addTo(bound);
        }
        return () -> ids.forEach(open::remove);
    }
}
