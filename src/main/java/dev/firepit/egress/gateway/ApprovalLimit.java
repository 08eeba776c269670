package dev.firepit.egress.gateway;

import dev.firepit.base.concurrent.TokenBucket;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import java.time.Duration;
import java.util.Optional;

/**
 * Limits how many of one sandbox's requests wait for approval. It limits their rate too, because a guest that asks and
 * hangs up in a loop would otherwise flood its tenant's events.
 */
final class ApprovalLimit {
    private static final int BURST = 60;

    private final int maxWaiting;
    private final TokenBucket rate;
    private int waiting;

    ApprovalLimit(int maxWaiting) {
        this.maxWaiting = maxWaiting;
        rate = new TokenBucket(1, Duration.ofSeconds(Math.max(BURST, maxWaiting)));
    }

    /** Takes a place for one more request, or else returns the refusal. */
    Optional<Refused> tryAcquire() {
        if (waiting >= maxWaiting) {
            return refuse("%d of the sandbox's requests already wait for that, which is its limit".formatted(waiting));
        }
        if (!rate.trySpend(1)) {
            return refuse("the sandbox asks for that more than once a second");
        }
        waiting++;
        return Optional.empty();
    }

    void release() {
        waiting--;
    }

    private static Optional<Refused> refuse(String cause) {
        return Optional.of(new Refused(Reason.TOO_MANY_APPROVALS, "it needs a person's approval, and " + cause));
    }
}
