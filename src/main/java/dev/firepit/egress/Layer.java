package dev.firepit.egress;

import dev.firepit.rule.Attempt;
import dev.firepit.rule.Host;
import dev.firepit.rule.Rule;
import dev.firepit.rule.Rules;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** One party's rules: a sandbox's, a profile's or the ceiling's. */
record Layer(Rules allow, Rules deny) {
    static Layer parse(String prefix, List<String> allow, List<String> deny) {
        return new Layer(Rules.parse(prefix + "allow", allow), Rules.parseWithoutPassthrough(prefix + "deny", deny));
    }

    Layer and(Layer more) {
        return new Layer(allow.and(more.allow), deny.and(more.deny));
    }

    Optional<Rule> denial(Attempt attempt, Host host) {
        return deny.find(host, rule -> rule.forbids(attempt));
    }

    /**
     * Sites share addresses, so a rule that names a host lets through unread only what can't name another site, unless
     * it says passthrough.
     */
    Optional<Rule> permission(Attempt attempt, Host host) {
        return permission(attempt, host, _ -> true);
    }

    /**
     * Like {@link #permission}, for a sandbox's rules. A guest can make a request for another site look like plain TCP,
     * so a name admits such TCP only on the ports that its rule gives.
     */
    Optional<Rule> sandboxPermission(Attempt attempt, Host host) {
        return permission(attempt, host, rule -> attempt.kind() != Attempt.Kind.TCP || !rule.isForNameWithoutPort());
    }

    private Optional<Rule> permission(Attempt attempt, Host host, Predicate<Rule> applies) {
        boolean unread =
                attempt.kind() == Attempt.Kind.TLS || (attempt.kind() == Attempt.Kind.TCP && attempt.isOnWebPort());
        if (unread && !host.isAddress() && names(host, attempt.port())) {
            return allow.find(
                    host,
                    rule -> rule.admits(attempt)
                            && (rule.passthrough() || (rule.isForAnyHost() && attempt.kind() == Attempt.Kind.TCP)));
        }
        return allow.find(host, rule -> rule.admits(attempt) && applies.test(rule));
    }

    /** Whether an allow rule other than {@code *} is about this host and port. */
    boolean names(Host host, int port) {
        return allow.find(host, rule -> !rule.isForAnyHost() && rule.hasPort(port))
                .isPresent();
    }

    boolean mentions(Host host) {
        return names(host, 0) || deny.find(host, rule -> !rule.isForAnyHost()).isPresent();
    }
}
