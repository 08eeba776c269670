package dev.firepit.egress.policy;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The policy's answer to a {@code ConnectionAttempt}: allowed, refused, or left to a person. */
public sealed interface Decision {
    /**
     * The attempt is allowed by {@code rule}. {@code host} is what to connect to: a name, which the gateway resolves
     * itself, or the address that the guest used.
     *
     * @param approval the id of the approval that allowed it, if {@code rule} is an ask rule
     */
    record Allowed(HostName host, Rule rule, @Nullable String approval) implements Decision {
        public Allowed(HostName host, Rule rule) {
            this(host, rule, null);
        }
    }

    /**
     * An HTTP request may go to {@code host} only if a person approves it, because of the ask rule {@code rule}. For a
     * lookup, it means that requests to the host would be asked about, and that no query may leave.
     */
    record NeedsApproval(HostName host, Rule rule) implements Decision {
        public Allowed approvedBy(String approval) {
            return new Allowed(host, rule, approval);
        }
    }

    /**
     * The attempt is refused.
     *
     * @param explanation a sentence for the agent and the log
     * @param rule the deny or ask rule that matched, if any
     * @param wouldAllow a rule that would allow the attempt, if the sandbox's owner can add one
     */
    record Refused(
            Reason reason,
            String explanation,
            @Nullable Rule rule,
            @Nullable String wouldAllow) implements Decision {
        public Refused(Reason reason, String explanation) {
            this(reason, explanation, null, null);
        }
    }

    /** Why an attempt was refused. Users see these names, so they must not change. */
    enum Reason {
        NOT_ALLOWED,
        DENIED,
        BEYOND_CEILING,
        PRIVATE_ADDRESS,
        AMBIGUOUS,
        OVER_LIMIT,
        HOST_FENCED,
        APPROVAL_DENIED,
        APPROVAL_EXPIRED,
        APPROVAL_WITHDRAWN,
        TOO_MANY_APPROVALS;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
