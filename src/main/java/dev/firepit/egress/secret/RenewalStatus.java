package dev.firepit.egress.secret;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How the renewals of a secret's token have gone, and when the next is due. Times are in milliseconds since the epoch,
 * or 0 for never.
 *
 * @param rejectedAt when a 401 last caused a renewal
 * @param failures how many renewals in a row have failed
 * @param failure why the last one failed; it never quotes the provider's reply, which might hold a secret
 * @param needsAuthorization whether the provider has refused the refresh token, which no retry can mend
 */
@RegisterForReflection
public record RenewalStatus(
        long renewedAt,
        long tokenExpiresAt,
        long rejectedAt,
        int failures,
        long failedAt,
        @Nullable String failure,
        boolean needsAuthorization) {
    static final RenewalStatus NEW = new RenewalStatus(0, 0, 0, 0, 0, null, false);

    private static final long MAX_RENEW_AHEAD_MILLIS = Duration.ofMinutes(5).toMillis();
    private static final long MAX_TRANSIT_MILLIS = Duration.ofSeconds(10).toMillis();
    private static final long MAX_BACKOFF_MILLIS = Duration.ofMinutes(1).toMillis();
    private static final long MIN_MILLIS_BETWEEN_REJECTIONS =
            Duration.ofSeconds(30).toMillis();

    RenewalStatus renewed(long now, Duration lifetime) {
        return new RenewalStatus(now, now + lifetime.toMillis(), rejectedAt, 0, 0, null, false);
    }

    RenewalStatus failed(long now, String why, boolean forGood) {
        return new RenewalStatus(
                renewedAt, tokenExpiresAt, rejectedAt, failures + 1, now, why, forGood || needsAuthorization);
    }

    RenewalStatus rejected(long now) {
        return new RenewalStatus(renewedAt, tokenExpiresAt, now, failures, failedAt, failure, needsAuthorization);
    }

    /** From then on, a request starts a renewal but doesn't wait for it. */
    long dueAt() {
        return tokenExpiresAt - Math.min((tokenExpiresAt - renewedAt) / 4, MAX_RENEW_AHEAD_MILLIS);
    }

    /** From then on, the token might expire before a request has reached its server. */
    long staleAt() {
        return tokenExpiresAt - Math.min((tokenExpiresAt - renewedAt) / 10, MAX_TRANSIT_MILLIS);
    }

    /** After a failure, the next try waits 2 seconds, then 4, and so on up to a minute. */
    boolean mayRenew(long now) {
        long backoff = Math.min(1000L << Math.min(failures, 16), MAX_BACKOFF_MILLIS);
        return !needsAuthorization && (failures == 0 || now >= failedAt + backoff);
    }

    boolean mayRenewAfterRejection(long now) {
        return mayRenew(now) && now >= rejectedAt + MIN_MILLIS_BETWEEN_REJECTIONS;
    }
}
