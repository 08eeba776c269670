package dev.firepit.egress.policy;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The decision on an attempt. */
public sealed interface Decision {
    /** {@code host} is what to dial: a name, which the gateway resolves itself, or the guest's own address. */
    record Allowed(HostName host, Rule rule) implements Decision {}

    /**
     * Why not.
     *
     * @param explanation a sentence for the agent and the log
     * @param wouldAllow a rule that would admit it, where the sandbox's owner can add one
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

    /** The names are public and stable. */
    enum Reason {
        NOT_ALLOWED,
        DENIED,
        BEYOND_CEILING,
        PRIVATE_ADDRESS,
        AMBIGUOUS,
        OVER_LIMIT,
        HOST_FENCED;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
