package dev.firepit.egress.policy;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** One party's rules: a sandbox's, a profile's or the ceiling's. */
record RuleLayer(RuleIndex allow, RuleIndex deny) {
    static RuleLayer parse(String prefix, List<String> allow, List<String> deny) {
        return new RuleLayer(
                RuleIndex.parse(prefix + "allow", allow), RuleIndex.parseWithoutPassthrough(prefix + "deny", deny));
    }

    RuleLayer and(RuleLayer more) {
        return new RuleLayer(allow.and(more.allow), deny.and(more.deny));
    }

    Optional<Rule> denial(ConnectionAttempt attempt, HostName host) {
        return deny.find(host, rule -> rule.forbids(attempt));
    }

    /**
     * Sites share addresses, so a rule that names a host lets through unread only what can't name another site, unless
     * it says passthrough.
     */
    Optional<Rule> permission(ConnectionAttempt attempt, HostName host) {
        return permission(attempt, host, _ -> true);
    }

    /**
     * Like {@link #permission}, for a sandbox's rules. A guest can make a request for another site look like plain TCP,
     * so a name admits such TCP only on the ports that its rule gives.
     */
    Optional<Rule> sandboxPermission(ConnectionAttempt attempt, HostName host) {
        return permission(
                attempt, host, rule -> attempt.kind() != ConnectionAttempt.Kind.TCP || !rule.isForNameWithoutPort());
    }

    private Optional<Rule> permission(ConnectionAttempt attempt, HostName host, Predicate<Rule> applies) {
        boolean unread = attempt.kind() == ConnectionAttempt.Kind.TLS
                || (attempt.kind() == ConnectionAttempt.Kind.TCP && attempt.isOnWebPort());
        if (unread && !host.isAddress() && names(host, attempt.port())) {
            return allow.find(
                    host,
                    rule -> rule.admits(attempt)
                            && (rule.passthrough()
                                    || (rule.isForAnyHost() && attempt.kind() == ConnectionAttempt.Kind.TCP)));
        }
        return allow.find(host, rule -> rule.admits(attempt) && applies.test(rule));
    }

    /** Whether an allow rule other than {@code *} is about this host and port. */
    boolean names(HostName host, int port) {
        return allow.find(host, rule -> !rule.isForAnyHost() && rule.hasPort(port))
                .isPresent();
    }

    boolean mentions(HostName host) {
        return names(host, 0) || deny.find(host, rule -> !rule.isForAnyHost()).isPresent();
    }
}
