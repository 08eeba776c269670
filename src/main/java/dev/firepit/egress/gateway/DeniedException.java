package dev.firepit.egress.gateway;

import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;

/** Carries a refusal through a future, or out of a check. */
final class DeniedException extends Exception {
    private static final long serialVersionUID = 1;

    private final transient Refused verdict;

    DeniedException(Refused verdict) {
        super(verdict.explanation(), null, false, false);
        this.verdict = verdict;
    }

    static DeniedException ambiguous(String explanation) {
        return new DeniedException(new Refused(Reason.AMBIGUOUS, explanation));
    }

    Refused verdict() {
        return verdict;
    }
}
