package dev.firepit.gateway;

import dev.firepit.egress.Verdict.Reason;
import dev.firepit.egress.Verdict.Refused;

/** Carries a refusal through a future, or out of a check. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    private final transient Refused verdict;

    Refusal(Refused verdict) {
        super(verdict.explanation(), null, false, false);
        this.verdict = verdict;
    }

    static Refusal ambiguous(String explanation) {
        return new Refusal(new Refused(Reason.AMBIGUOUS, explanation));
    }

    Refused verdict() {
        return verdict;
    }
}
