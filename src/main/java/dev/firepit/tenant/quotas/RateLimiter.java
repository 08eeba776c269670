package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.RATE_LIMITED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.TokenBucket;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import dev.firepit.tenant.TenantService;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Bounds each tenant's request rate and open requests. Visitors to its ports have an allowance apart from its own calls. */
@Singleton
public final class RateLimiter {
    private static final Duration BURST = Duration.ofSeconds(2);
    private static final int MOST_BUFFERED_MIB = 256;

    public enum Kind {
        CALL,
        /** Has as many open again, so that a tenant can always get rid of the cause. */
        DELETE,
        VISIT
    }

    private record Holder(TenantId tenant, boolean visitors) {}

    /** What one tenant has under way. No method blocks. */
    public final class Allowance {
        private final TokenBucket rate = new TokenBucket(perSecond, BURST);
        private int open;
        private long buffered;

        synchronized void take(Kind kind) {
            if (open >= (kind == Kind.DELETE ? 2L : 1L) * mostOpen) {
                throw new FirepitException(
                        RATE_LIMITED,
                        "the tenant has %d requests and streams open, which is the limit (%s); close some"
                                .formatted(mostOpen, Setting.OPEN_REQUESTS.key()));
            }
            Duration wait = rate.spendOrWait(1);
            if (wait.isPositive()) {
                throw new FirepitException(
                                RATE_LIMITED,
                                "the tenant is over its limit of %d requests a second (%s); slow down"
                                        .formatted(perSecond, Setting.REQUESTS_PER_SECOND.key()))
                        .retryIn(wait);
            }
            open++;
        }

        public synchronized void release() {
            open--;
        }

        /** Counts bytes of a body that are kept in memory, until {@link #unbuffer} gives them back. */
        public synchronized void buffer(long bytes) {
            if (buffered + bytes > (long) MOST_BUFFERED_MIB << 20) {
                throw new FirepitException(
                        RATE_LIMITED,
                        "the tenant's open requests hold %d MiB of JSON, which is the limit; send fewer at once"
                                .formatted(MOST_BUFFERED_MIB));
            }
            buffered += bytes;
        }

        public synchronized void unbuffer(long bytes) {
            buffered -= bytes;
        }
    }

    private final int perSecond;
    private final int mostOpen;
    private final Map<Holder, Allowance> allowances = new ConcurrentHashMap<>();

    RateLimiter(Settings settings, TenantService tenants) {
        perSecond = settings.integer(Setting.REQUESTS_PER_SECOND);
        mostOpen = settings.integer(Setting.OPEN_REQUESTS);
        tenants.watch(_ -> allowances
                .keySet()
                .removeIf(holder -> tenants.find(holder.tenant).isEmpty()));
    }

    /** Counts a request, until it is released. */
    public Allowance take(TenantId tenant, Kind kind) {
        Allowance allowance = allowances.computeIfAbsent(new Holder(tenant, kind == Kind.VISIT), _ -> new Allowance());
        allowance.take(kind);
        return allowance;
    }
}
