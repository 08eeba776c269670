package dev.firepit.egress.policy;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The rules from one source: a sandbox, a profile or the operator's ceiling. Only a sandbox has ask rules. */
record RuleLayer(RuleIndex allow, RuleIndex deny, RuleIndex ask) {
    static RuleLayer parse(String prefix, List<String> allow, List<String> deny) {
        return parse(prefix, new NetworkPolicy(allow, deny, List.of(), List.of()));
    }

    /** Parses the policy's own rules, without those of its profiles. */
    static RuleLayer parse(String prefix, NetworkPolicy policy) {
        return new RuleLayer(
                RuleIndex.parse(prefix + "allow", policy.allow()),
                RuleIndex.parseWithoutPassthrough(prefix + "deny", policy.deny()),
                RuleIndex.parseWithoutPassthrough(prefix + "ask", policy.ask()));
    }

    RuleLayer and(RuleLayer more) {
        return new RuleLayer(allow.and(more.allow), deny.and(more.deny), ask.and(more.ask));
    }

    /** The same rules, with only those allow rules that win over an ask rule. */
    RuleLayer withoutCatchAll() {
        return new RuleLayer(allow.without(Rule::isCatchAll), deny, ask);
    }

    Optional<Rule> findDenyRule(ConnectionAttempt attempt, HostName host) {
        return deny.find(host, rule -> rule.denies(attempt));
    }

    /**
     * Finds a rule that allows the attempt. Many sites can share an address, and an unparsed stream (TLS, or TCP on a
     * web port) could ask for any of them. So a rule for a name allows such a stream only if it says passthrough.
     */
    Optional<Rule> findAllowRule(ConnectionAttempt attempt, HostName host) {
        return findAllowRule(attempt, host, _ -> true);
    }

    /**
     * Like {@link #findAllowRule}, but stricter, for a sandbox's own rules. A guest can disguise a request for another
     * site as plain TCP, so a rule for a name allows plain TCP only on ports that it lists.
     */
    Optional<Rule> findSandboxAllowRule(ConnectionAttempt attempt, HostName host) {
        return findAllowRule(
                attempt, host, rule -> attempt.kind() != ConnectionAttempt.Kind.TCP || !rule.isForNameWithoutPort());
    }

    private Optional<Rule> findAllowRule(ConnectionAttempt attempt, HostName host, Predicate<Rule> applies) {
        boolean mayHideAnotherSite = attempt.kind() == ConnectionAttempt.Kind.TLS
                || (attempt.kind() == ConnectionAttempt.Kind.TCP && attempt.isOnWebPort());
        if (mayHideAnotherSite && !host.isAddress() && hasSpecificAllowRule(host, attempt.port())) {
            return allow.find(
                    host,
                    rule -> rule.allows(attempt)
                            && (rule.passthrough()
                                    || (rule.isForAnyHost() && attempt.kind() == ConnectionAttempt.Kind.TCP)));
        }
        return allow.find(host, rule -> rule.allows(attempt) && applies.test(rule));
    }

    /** Whether an allow rule other than {@code *} is about this host and port. */
    boolean hasSpecificAllowRule(HostName host, int port) {
        return allow.find(host, rule -> !rule.isForAnyHost() && rule.hasPort(port))
                .isPresent();
    }

    boolean hasSpecificRule(HostName host) {
        return hasSpecificAllowRule(host, 0)
                || deny.find(host, rule -> !rule.isForAnyHost()).isPresent()
                || ask.find(host, rule -> !rule.isForAnyHost()).isPresent();
    }
}
