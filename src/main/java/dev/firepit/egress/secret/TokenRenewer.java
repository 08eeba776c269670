package dev.firepit.egress.secret;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.catalog.fleet.LockTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.egress.secret.TokenGrant.Issued;
import dev.firepit.egress.secret.TokenGrant.NotIssued;
import dev.firepit.tenant.OutboundHttp;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Renews secrets' tokens when requests need them, so a secret that nobody uses costs nothing. A provider that rotates
 * refresh tokens revokes the login if one is used twice. So one renewal of a secret runs at a time in the whole fleet, it
 * starts from the catalog's row, and no request gets its token before that is stored.
 */
@Singleton
public final class TokenRenewer implements AutoCloseable {
    private static final WaitLimit LOCK_WAIT =
            new WaitLimit(Duration.ofMinutes(2), ErrorCode.TIMED_OUT, "try again later");

    /** How long a token that the catalog won't take is kept in memory, since it may be the login's only copy. */
    private static final Duration STORE_PATIENCE = Duration.ofHours(1);

    private static final Duration STORE_RETRY_DELAY = Duration.ofSeconds(1);
    private static final Duration SHUTDOWN_WAIT = TokenGrant.TIMEOUT.plusSeconds(5);
    private static final int MAX_RENEWALS_PER_TENANT = 16;

    /** What a request that would carry a secret must do. */
    public sealed interface SecretReadiness {}

    public record Usable() implements SecretReadiness {}

    /** It must ask again after this renewal, which fails only if the catalog does. */
    public record Renewing(CompletableFuture<Boolean> renewal) implements SecretReadiness {}

    public record Unusable(boolean expired, String explanation) implements SecretReadiness {}

    private record SecretName(TenantId tenant, String name) {}

    private final SecretService secrets;
    private final SecretCache cache;
    private final SecretSealer sealer;
    private final SecretTable table;
    private final LockTable locks;
    private final OutboundHttp http;
    private final Map<SecretName, CompletableFuture<Boolean>> running = new ConcurrentHashMap<>();
    private final Map<TenantId, Semaphore> permits = new ConcurrentHashMap<>();
    private volatile boolean closed;

    TokenRenewer(
            SecretService secrets,
            SecretCache cache,
            SecretSealer sealer,
            SecretTable table,
            LockTable locks,
            OutboundHttp http) {
        this.secrets = secrets;
        this.cache = cache;
        this.sealer = sealer;
        this.table = table;
        this.locks = locks;
        this.http = http;
    }

    /**
     * Decides for a request whether it can carry the secret, and starts a renewal if one is due. It never blocks.
     *
     * @param askedAt when the request arrived; a token that was minted since then is the best that it can get
     */
    public SecretReadiness prepare(Secret secret, long askedAt) {
        long now = System.currentTimeMillis();
        Secret.Summary description = secret.description();
        RenewalStatus status = description.renewal();
        if (description.binding().hasExpired(now)) {
            return new Unusable(
                    true,
                    "the secret '%s' expired at %s"
                            .formatted(secret.name(), description.binding().expiry()));
        }
        if (secret.isFresh(now) || (secret.hasText() && status.renewedAt() > askedAt && status.renewedAt() <= now)) {
            return new Usable();
        }
        boolean valid = secret.hasText() && now < status.staleAt();
        if (!status.mayRenew(now)) {
            return valid ? new Usable() : new Unusable(false, describeFailure(description));
        }
        CompletableFuture<Boolean> renewal = start(secret);
        return valid && !secret.rejected().get() ? new Usable() : new Renewing(renewal);
    }

    private static String describeFailure(Secret.Summary secret) {
        return "the secret '%s' %s: %s"
                .formatted(
                        secret.name(),
                        secret.renewal().needsAuthorization() ? "must be authorised again" : "couldn't be renewed",
                        secret.renewal().failure());
    }

    /** Reports that a server answered 401 to a request that carried the secret. It never blocks. */
    public void reportRejection(Secret secret) {
        if (secret.tokenEndpoint() != null
                && secret.description().renewal().mayRenewAfterRejection(System.currentTimeMillis())
                && secret.rejected().compareAndSet(false, true)) {
            var _ = start(secret);
        }
    }

    /** Renews the token whether or not it is due, and fails if the provider gives none. */
    public Secret.Summary renewNow(TenantId tenant, String name) {
        Secret before = secrets.get(tenant, name);
        if (before.tokenEndpoint() == null || before.description().state() == Secret.State.EXPIRED) {
            throw new FirepitException(
                    ErrorCode.WRONG_STATE,
                    "only an OAuth or GitHub App secret that hasn't expired has a token to renew, and '%s' isn't one"
                            .formatted(name));
        }
        Secret after = before;
        // The first wait may be for a renewal that had already stored its token.
        for (int tries = 0; tries < 2 && after.stored().equals(before.stored()); tries++) {
            try {
                var _ = start(before).join();
            } catch (CompletionException e) {
                throw e.getCause() instanceof FirepitException known ? known : e;
            }
            after = secrets.get(tenant, name);
        }
        RenewalStatus status = after.description().renewal();
        if (status.failure() != null) {
            String remedy = status.needsAuthorization()
                    ? "; give it a new refresh token with `%s`".formatted(Hint.command("secret rotate " + name))
                    : "";
            throw new FirepitException(ErrorCode.RENEWAL_FAILED, describeFailure(after.description()) + remedy);
        }
        return after.description();
    }

    /** Joins this host's renewal of the secret, or starts one. It has its own thread, so no caller can interrupt it. */
    private CompletableFuture<Boolean> start(Secret seen) {
        var key = new SecretName(seen.tenant(), seen.name());
        var renewal = new CompletableFuture<Boolean>();
        CompletableFuture<Boolean> other = running.putIfAbsent(key, renewal);
        if (other != null) {
            return other;
        }
        Semaphore tenantPermits =
                permits.computeIfAbsent(seen.tenant(), _ -> new Semaphore(MAX_RENEWALS_PER_TENANT, true));
        Thread.ofVirtual().name("token-renewal").start(() -> {
            tenantPermits.acquireUninterruptibly();
            try {
                renewUnlessChanged(seen);
                running.remove(key, renewal);
                renewal.complete(true);
            } catch (RuntimeException | Error e) {
                PeriodicJob.logFailure("renewing the token of secret " + seen.name(), e);
                seen.rejected().set(false);
                running.remove(key, renewal);
                renewal.completeExceptionally(e);
            } finally {
                tenantPermits.release();
            }
        });
        return renewal;
    }

    private void renewUnlessChanged(Secret seen) {
        String lock = "secret " + seen.tenant() + " " + seen.name();
        String awaited = "another host's renewal of the secret " + seen.name();
        locks.acquire(lock, LOCK_WAIT, awaited, () -> !closed);
        try {
            if (closed) {
                throw WaitLimit.cancelled(awaited);
            }
            Optional<Secret> current = secrets.read(seen.tenant(), seen.name());
            if (current.isPresent() && current.get().stored().equals(seen.stored())) {
                storePatiently(seen, requestToken(seen));
            }
        } finally {
            locks.release(lock);
        }
        cache.refresh(seen.tenant(), seen.name());
    }

    private TokenGrant.Outcome requestToken(Secret secret) {
        SecretBinding binding = secret.description().binding();
        TokenGrant grant = binding.oauth() != null
                ? new OAuthGrant(secret, binding.oauth())
                : new GitHubAppGrant(secret, requireNonNull(binding.githubApp()));
        try {
            return grant.read(http.send(secret.tenant(), grant.request()).join());
        } catch (CompletionException e) {
            return new NotIssued(String.valueOf(requireNonNull(e.getCause()).getMessage()));
        }
    }

    private void storePatiently(Secret secret, TokenGrant.Outcome outcome) {
        long now = System.currentTimeMillis();
        RenewalStatus before = secret.description().renewal();
        RenewalStatus status = secret.rejected().get() ? before.rejected(now) : before;
        MintedToken token = secret.token().withRefreshToken(outcome.refreshToken());
        switch (outcome) {
            case Issued issued -> {
                token = token.withAccessToken(issued.accessToken());
                status = status.renewed(now, issued.lifetime());
            }
            case NotIssued failure -> status = status.failed(now, failure.why(), failure.needsAuthorization());
        }
        String sealed = sealer.sealToken(secret, token);
        long deadline = System.nanoTime() + STORE_PATIENCE.toNanos();
        while (true) {
            try {
                table.replaceToken(secret.stored(), sealed, Columns.json(status), eventFor(before, status));
                return;
            } catch (FirepitException e) {
                // This also paces the renewals that follow, for which no back-off could be stored.
                LockSupport.parkNanos(STORE_RETRY_DELAY.toNanos());
                if (outcome.refreshToken() == null || System.nanoTime() - deadline >= 0) {
                    throw e;
                }
            }
        }
    }

    /** Only a change of state is an event, so that a provider's outage doesn't push other events out of the log. */
    private static SecretTable.@Nullable SecretEvent eventFor(RenewalStatus before, RenewalStatus after) {
        String failure = after.failure();
        if (failure == null) {
            return before.failure() == null ? null : new SecretTable.SecretEvent("secret_recovered", Map.of());
        }
        if (before.failure() != null && before.needsAuthorization() == after.needsAuthorization()) {
            return null;
        }
        Secret.State state = after.needsAuthorization() ? Secret.State.NEEDS_AUTHORIZATION : Secret.State.FAILING;
        return new SecretTable.SecretEvent(
                "secret_renewal_failed", Map.of("state", state.wireName(), "failure", failure));
    }

    /** Starts no more renewals, and gives those under way time to store their refresh tokens. */
    @Override
    public void close() {
        closed = true;
        var _ = CompletableFuture.allOf(running.values().toArray(CompletableFuture<?>[]::new))
                .handle((_, _) -> true)
                .completeOnTimeout(false, SHUTDOWN_WAIT.toSeconds(), TimeUnit.SECONDS)
                .join();
    }
}
