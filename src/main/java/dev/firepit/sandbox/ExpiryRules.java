package dev.firepit.sandbox;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Decides when a sandbox has expired, and what a suspend or a resume does to its time to live. */
@Singleton
public final class ExpiryRules {
    private final Clock clock;

    public ExpiryRules(Clock clock) {
        this.clock = clock;
    }

    /** When a time to live that starts now ends. Without one, the sandbox never expires. */
    public @Nullable Instant expiryAfter(@Nullable Duration ttl) {
        return ttl == null ? null : clock.instant().plus(ttl);
    }

    public boolean hasExpired(SandboxRow row) {
        return row.expiresAt() != null && !row.expiresAt().isAfter(clock.instant());
    }

    /**
     * Whether the sandbox has expired and must be deleted now.
     *
     * @param suspending whether a suspend of the sandbox is under way
     */
    public boolean isDueForDeletion(SandboxRow row, boolean suspending) {
        LifecyclePolicy policy = LifecyclePolicy.ofColumn(row.policy());
        // A delete waits for no operation, but it mustn't cut short a suspend that will clear the time to live.
        boolean aboutToBeCleared = policy.resumeTtlSeconds() != null && suspending;
        return hasExpired(row) && !policy.suspendsOnExpiry() && !aboutToBeCleared;
    }

    /** Tests, at a commit, that a sandbox which was seen to be expired has no new expiry, policy or status since. */
    public Predicate<SandboxRow> stillExpired(SandboxRow seen) {
        return current -> hasExpired(current)
                && current.hasSamePolicy(seen)
                && current.ownership().epoch() == seen.ownership().epoch();
    }

    /** A suspend clears the time to live if the expiry caused it, or if the policy sets a new one at the resume. */
    public Options optionsAfterSuspend(SandboxRow row, boolean expired) {
        boolean clearsTtl = expired || LifecyclePolicy.ofColumn(row.policy()).resumeTtlSeconds() != null;
        return clearsTtl ? Options.of(row).withExpiry(null) : Options.of(row);
    }

    /**
     * A resume starts the policy's {@code resumeTtlSeconds}, unless a time to live was set in the meantime.
     *
     * @param ttl replaces the policy's value, if the policy has one
     */
    public Options optionsAfterResume(SandboxRow row, Optional<Duration> ttl) {
        Integer seconds = LifecyclePolicy.ofColumn(row.policy()).resumeTtlSeconds();
        // In a fleet, another host may have taken the sandbox over and suspended it since the resume.
        return seconds != null && row.expiresAt() == null && row.status().isInMemory()
                ? Options.of(row).withExpiry(expiryAfter(ttl.orElse(Duration.ofSeconds(seconds))))
                : Options.of(row);
    }
}
