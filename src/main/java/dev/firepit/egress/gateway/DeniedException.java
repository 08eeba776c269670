package dev.firepit.egress.gateway;

import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;

/** Carries a refusal as an exception, so that a future or a validation step can fail with it. */
final class DeniedException extends Exception {
    private static final long serialVersionUID = 1;

    private final transient Refused refusal;

    DeniedException(Refused refusal) {
        super(refusal.explanation(), null, false, false);
        this.refusal = refusal;
    }

    /** Refuses traffic that the gateway and the server might interpret differently. */
    static DeniedException ambiguous(String explanation) {
        return new DeniedException(new Refused(Reason.AMBIGUOUS, explanation));
    }

    Refused refusal() {
        return refusal;
    }
}
