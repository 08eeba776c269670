package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets a tenant that is over its quota of stored bytes resume sandboxes, since only a running guest can delete files.
 * Each resume also lets a guest write a little, so a tenant that keeps growing waits ever longer for the next.
 */
final class OverQuotaResumeLimiter {
    /** A resume counts against the tenant only if it stores this much more than at the last one that counted. */
    private static final long MIN_GROWTH = 16 << 20;

    private static final int RESUMES_WITHOUT_WAIT = 4;
    private static final Duration FIRST_WAIT = Duration.ofSeconds(30);
    private static final int MAX_DOUBLINGS = 7;

    /** The last resume that counted, and how many have. */
    private record CountedResume(int count, long storedBytes, Instant time) {
        Instant nextAllowed() {
            int doublings = Math.min(count - RESUMES_WITHOUT_WAIT, MAX_DOUBLINGS);
            return doublings < 0 ? Instant.MIN : time.plus(FIRST_WAIT.multipliedBy(1L << doublings));
        }
    }

    private final Map<TenantId, CountedResume> tenants = new ConcurrentHashMap<>();

    /** Notes a resume by a tenant that is over its quota, or refuses it for now. */
    void admit(TenantId tenant, long storedBytes, Instant now) {
        tenants.compute(tenant, (_, last) -> {
            if (last == null) {
                return new CountedResume(1, storedBytes, now);
            }
            if (storedBytes < last.storedBytes + MIN_GROWTH) {
                return last;
            }
            if (now.isBefore(last.nextAllowed())) {
                throw refusal(Duration.between(now, last.nextAllowed()));
            }
            return new CountedResume(last.count + 1, storedBytes, now);
        });
    }

    private static FirepitException refusal(Duration wait) {
        return new FirepitException(
                        QUOTA_EXCEEDED,
                        ("the tenant is over its quota of stored bytes, and has stored more after each of its last"
                                        + " resumes; resume again in %d seconds and delete files, or delete sandboxes,"
                                        + " checkpoints or templates now. Suspending a sandbox without its memory stops"
                                        + " a program that keeps writing")
                                .formatted(wait.toSeconds() + 1))
                .retryIn(wait);
    }

    boolean includes(TenantId tenant) {
        return tenants.containsKey(tenant);
    }

    /** Call once the tenant is within its quota again. */
    void forget(TenantId tenant) {
        tenants.remove(tenant);
    }
}
