package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.RATE_LIMITED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.TokenBucket;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.tenant.TenantService;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Limits each tenant's request rate and open requests. Visitors to a tenant's ports are counted separately from its own
 * API calls.
 */
@Singleton
public final class RateLimiter {
    private static final Duration BURST = Duration.ofSeconds(2);
    private static final int MAX_BUFFERED_MIB = 256;

    /** What a request counts as: an API call, a call that deletes, or a visit to a sandbox's port. */
    public enum Kind {
        CALL,
        /** May use twice the limit on open requests, so that a tenant can always delete what is holding them open. */
        DELETE,
        VISIT
    }

    private record Key(TenantId tenant, boolean visitors) {}

    /** One tenant's request rate, open requests and buffered bytes. No method blocks. */
    public final class Allowance {
        private final TokenBucket rate = new TokenBucket(perSecond, BURST);
        private int open;
        private long buffered;

        synchronized void take(Kind kind) {
            if (open >= (kind == Kind.DELETE ? 2L : 1L) * maxOpen) {
                throw new FirepitException(
                        RATE_LIMITED,
                        ("the tenant has %d requests and streams open, which is the limit"
                                        + " (firepit.limits.open-requests); close some")
                                .formatted(maxOpen));
            }
            Duration wait = rate.spendOrWait(1);
            if (wait.isPositive()) {
                throw new FirepitException(
                                RATE_LIMITED,
                                ("the tenant is over its limit of %d requests a second"
                                                + " (firepit.limits.requests-per-second); slow down")
                                        .formatted(perSecond))
                        .retryIn(wait);
            }
            open++;
        }

        public synchronized void release() {
            open--;
        }

        /** Counts bytes of a body that are kept in memory, until {@link #unbuffer} gives them back. */
        public synchronized void buffer(long bytes) {
            if (buffered + bytes > (long) MAX_BUFFERED_MIB << 20) {
                throw new FirepitException(
                        RATE_LIMITED,
                        "the tenant's open requests hold %d MiB of JSON, which is the limit; send fewer at once"
                                .formatted(MAX_BUFFERED_MIB));
            }
            buffered += bytes;
        }

        public synchronized void unbuffer(long bytes) {
            buffered -= bytes;
        }
    }

    private final int perSecond;
    private final int maxOpen;
    private final Map<Key, Allowance> allowances = new ConcurrentHashMap<>();

    RateLimiter(Settings settings, TenantService tenants) {
        perSecond = settings.limits().requestsPerSecond();
        maxOpen = settings.limits().openRequests();
        tenants.watch(_ ->
                allowances.keySet().removeIf(key -> tenants.find(key.tenant).isEmpty()));
    }

    /** Counts a request as open until {@link Allowance#release}, or refuses it if the tenant is over a limit. */
    public Allowance take(TenantId tenant, Kind kind) {
        Allowance allowance = allowances.computeIfAbsent(new Key(tenant, kind == Kind.VISIT), _ -> new Allowance());
        allowance.take(kind);
        return allowance;
    }
}
