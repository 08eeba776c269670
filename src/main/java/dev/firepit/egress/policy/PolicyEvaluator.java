package dev.firepit.egress.policy;

import static dev.firepit.egress.policy.Decision.Reason.BEYOND_CEILING;
import static dev.firepit.egress.policy.Decision.Reason.DENIED;
import static dev.firepit.egress.policy.Decision.Reason.NOT_ALLOWED;
import static dev.firepit.egress.policy.Decision.Reason.PRIVATE_ADDRESS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.ConnectionAttempt.Kind;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.HostPattern;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.secret.Credential;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Makes the egress decisions for one sandbox. Any deny rule wins. Otherwise the sandbox's rules and the operator's
 * ceiling must both allow the name, or both allow the address: a rule for a name never allows an address, nor the
 * reverse. An ask rule loses to every allow rule except {@code *}, and applies only within the ceiling.
 *
 * <p>The gateway calls {@link #decide} for each attempt, and then {@link #decideResolvedAddress} for each address that
 * it is about to connect to.
 */
public final class PolicyEvaluator {
    private final TenantId tenant;
    private final RuleLayer sandboxRules;
    /** The sandbox's rules as they apply where an ask rule might match. */
    private final RuleLayer rulesOverAsk;

    private final OperatorRules operator;
    private final Supplier<Optional<RuleIndex>> tenantPrivateHosts;
    private final Function<HostName, List<Credential>> credentials;
    private final Lease lease;

    PolicyEvaluator(
            TenantId tenant,
            RuleLayer sandboxRules,
            OperatorRules operator,
            Supplier<Optional<RuleIndex>> tenantPrivateHosts,
            Function<HostName, List<Credential>> credentials,
            Lease lease) {
        this.lease = lease;
        this.tenant = tenant;
        this.sandboxRules = sandboxRules;
        rulesOverAsk = hasAskRules() ? sandboxRules.withoutCatchAll() : sandboxRules;
        this.tenantPrivateHosts = tenantPrivateHosts;
        this.operator = operator;
        this.credentials = credentials;
    }

    public TenantId tenant() {
        return tenant;
    }

    /** Whether the operator has opened this private host, for all or for the tenant. */
    public boolean isPrivateHostOpen(ConnectionAttempt attempt, HostName host) {
        return operator.opensPrivateHost(attempt, host)
                || tenantPrivateHosts
                        .get()
                        .flatMap(rules -> rules.find(host, rule -> rule.allows(attempt)))
                        .isPresent();
    }

    /**
     * Whether this host has lost its lease in the fleet. Another host may then run the sandbox, so no traffic may pass.
     */
    public boolean isFenced() {
        return !lease.isHeld();
    }

    /** Decides whether the sandbox may make this connection, request or lookup. */
    public Decision decide(ConnectionAttempt attempt) {
        if (isFenced()) {
            return new Refused(Decision.Reason.HOST_FENCED, "the sandbox's host has lost touch with its fleet");
        }
        for (HostName host : Arrays.asList(attempt.name(), attempt.address())) {
            Optional<Refused> denial = host == null ? Optional.empty() : findDenial(attempt, host);
            if (denial.isPresent()) {
                return denial.get();
            }
        }
        Decision decision = decideByAllowRules(sandboxRules, attempt);
        if (!hasAskRules()) {
            return decision;
        }
        if (!(decision instanceof Allowed)) {
            return decideByAskRules(attempt, rule -> rule.allows(attempt)).orElse(decision);
        }
        if (decideByAllowRules(rulesOverAsk, attempt) instanceof Allowed allowed) {
            return allowed;
        }
        // Only * allows it. Here an ask rule matches as widely as a deny rule, so that no spelling of a request evades
        // it.
        return decideByAskRules(attempt, rule -> rule.denies(attempt)).orElse(decision);
    }

    private boolean hasAskRules() {
        return !sandboxRules.ask().all().isEmpty();
    }

    /** Returns empty if no ask rule matches. The name comes first, so that a request goes to the host that is shown. */
    private Optional<Decision> decideByAskRules(ConnectionAttempt attempt, Predicate<Rule> matches) {
        return Stream.of(attempt.name(), attempt.address())
                .filter(Objects::nonNull)
                .flatMap(host ->
                        sandboxRules.ask().find(host, matches).map(rule -> askOrRefuse(attempt, host, rule)).stream())
                .reduce((first, second) -> first instanceof NeedsApproval ? first : second);
    }

    private Decision askOrRefuse(ConnectionAttempt attempt, HostName host, Rule rule) {
        if (attempt.kind() != Kind.HTTP && attempt.kind() != Kind.CONTACT) {
            return new Refused(
                    NOT_ALLOWED,
                    "%s falls under the ask rule '%s', and only HTTP requests can wait for approval"
                            .formatted(describe(attempt), rule.text()),
                    rule,
                    notAllowed(attempt).wouldAllow());
        }
        Decision ifApproved = decideWithinCeiling(attempt, host, rule);
        return ifApproved instanceof Allowed ? new NeedsApproval(host, rule) : ifApproved;
    }

    private Decision decideByAllowRules(RuleLayer rules, ConnectionAttempt attempt) {
        Decision refusal = null;
        for (HostName host : hostsToMatch(attempt)) {
            Optional<Decision> found = rules.findSandboxAllowRule(attempt, host)
                    .filter(rule -> !isTooBroadFor(rule, attempt))
                    .map(rule -> decideWithinCeiling(attempt, host, rule));
            if (found.isPresent() && found.get() instanceof Allowed allowed) {
                return allowed;
            }
            refusal = found.orElse(refusal);
        }
        return refusal != null ? refusal : notAllowed(attempt);
    }

    /** Decides on an address that an allowed host resolved to. A deny rule may match it, or it may be private. */
    public Decision decideResolvedAddress(ConnectionAttempt attempt, Allowed allowed, HostName address) {
        Optional<Refused> denial = findDenial(attempt, address);
        if (denial.isPresent()) {
            return denial.get();
        }
        if (allowed.rule().isCatchAll()
                && allowed.approval() == null
                && !allowed.host().isAddress()) {
            // It is too late to ask, and * must not be a way around an ask rule for addresses.
            Optional<Rule> ask = sandboxRules.ask().find(address, rule -> !rule.isForAnyHost() && rule.denies(attempt));
            if (ask.isPresent()) {
                return new Refused(
                        NOT_ALLOWED,
                        "%s has an address under the ask rule '%s', and only a request that was sent to that address can wait for approval"
                                .formatted(allowed.host(), ask.get().text()),
                        ask.get(),
                        null);
            }
        }
        if (!operator.isPrivate(address)) {
            return allowed;
        }
        boolean opened = isPrivateHostOpen(attempt, allowed.host()) || isPrivateHostOpen(attempt, address);
        if (opened && !allowed.rule().isForAnyHost()) {
            return allowed;
        }
        String subject = allowed.host().isAddress() ? address + " is" : allowed.host() + " has";
        if (!opened) {
            return new Refused(
                    PRIVATE_ADDRESS,
                    subject + " a private address or the host's own, which only the operator can open");
        }
        return new Refused(
                PRIVATE_ADDRESS,
                subject + " a private address, and * is the public internet alone",
                null,
                suggestedRule(attempt));
    }

    /**
     * Whether DNS may give the guest this real address instead of a virtual one. It may if the address is public and no
     * rule names the host, since connecting by address then gets the same decision.
     */
    public boolean mayRevealAddress(HostName name, HostName address) {
        return !sandboxRules.hasSpecificRule(name)
                && !operator.ceiling().hasSpecificRule(name)
                && !operator.isPrivate(address);
    }

    /**
     * Whether a passthrough rule for this address and port lets the gateway tunnel at once, whatever the protocol. Any
     * deny or ask rule prevents that, because the stream might name that rule's host.
     */
    public boolean skipsProtocolDetection(ConnectionAttempt attempt) {
        return decide(attempt.as(Kind.TLS)) instanceof Allowed allowed
                && allowed.host().isAddress()
                && allowed.rule().passthrough()
                && !hasAskRules()
                && Stream.of(sandboxRules, operator.ceiling())
                        .allMatch(layer -> layer.deny().all().isEmpty());
    }

    /** Returns the credentials that some request to this host may carry, and that its replies may therefore contain. */
    public List<Credential> credentialsFor(HostName host) {
        return credentials.apply(host);
    }

    /** Returns the exact host names in the sandbox's allow and ask rules, without wildcards. */
    public Stream<HostName> namedHosts() {
        return Stream.concat(sandboxRules.allow().all().stream(), sandboxRules.ask().all().stream())
                .flatMap(rule -> rule.hosts() instanceof HostPattern.Name(String name)
                        ? Stream.of(new HostName(name, false))
                        : Stream.empty());
    }

    /** Returns which of the attempt's name and address to match against the allow rules, in order of preference. */
    private List<HostName> hostsToMatch(ConnectionAttempt attempt) {
        HostName name = attempt.name();
        HostName address = attempt.address();
        if (name == null || address == null) {
            return List.of(attempt.host());
        }
        // Plain TCP and UDP name no host. The name is only what the guest once looked up, so it proves nothing.
        if (attempt.kind() == Kind.TCP || attempt.kind() == Kind.UDP) {
            return List.of(address);
        }
        boolean nameHasRules = sandboxRules.hasSpecificAllowRule(name, attempt.port())
                || operator.ceiling().hasSpecificAllowRule(name, attempt.port())
                || hasBoundCredential(attempt);
        if (!nameHasRules) {
            return List.of(address, name);
        }
        return attempt.kind() == Kind.TLS ? List.of(name) : List.of(name, address);
    }

    /** Decides on an attempt that one of the sandbox's rules has matched. */
    private Decision decideWithinCeiling(ConnectionAttempt attempt, HostName host, Rule rule) {
        if (operator.ceiling().findAllowRule(attempt, host).isEmpty()) {
            return new Refused(BEYOND_CEILING, describe(attempt) + " is beyond what the operator allows");
        }
        var allowed = new Allowed(host, rule);
        return host.isAddress() ? decideResolvedAddress(attempt, allowed, host) : allowed;
    }

    /**
     * Whether a matching rule still doesn't allow the attempt. Credentials can't be injected into TLS that is passed
     * through, so a host that has one needs a passthrough rule that names it.
     */
    private boolean isTooBroadFor(Rule rule, ConnectionAttempt attempt) {
        return switch (attempt.kind()) {
            case TLS -> (!rule.passthrough() || rule.isForAnyHost()) && hasBoundCredential(attempt);
            // QUIC would bypass the rules on names. When it is refused, clients fall back to TCP.
            case UDP -> rule.isForAnyHost() && attempt.port() == 443;
            case CONTACT, TCP, HTTP -> false;
        };
    }

    private boolean hasBoundCredential(ConnectionAttempt attempt) {
        ConnectionAttempt anyAttempt = attempt.as(Kind.CONTACT);
        return credentialsFor(attempt.host()).stream().anyMatch(credential -> credential.isBoundTo(anyAttempt));
    }

    private Optional<Refused> findDenial(ConnectionAttempt attempt, HostName host) {
        return operator.ceiling()
                .findDenyRule(attempt, host)
                .map(rule -> new Refused(
                        BEYOND_CEILING,
                        "the operator denies %s, by '%s'".formatted(describe(attempt), rule.text()),
                        rule,
                        null))
                .or(() -> sandboxRules
                        .findDenyRule(attempt, host)
                        .map(rule -> new Refused(
                                DENIED,
                                "the sandbox's policy denies %s, by '%s'".formatted(describe(attempt), rule.text()),
                                rule,
                                null)));
    }

    private Refused notAllowed(ConnectionAttempt attempt) {
        HostName host = attempt.kind() == Kind.UDP && attempt.address() != null ? attempt.address() : attempt.host();
        String explanation = "the sandbox's policy doesn't allow " + describe(attempt) + missingPortHint(attempt);
        boolean ownerCanAllow = operator.ceiling().findAllowRule(attempt, host).isPresent()
                && (!host.isAddress() || !operator.isPrivate(host) || isPrivateHostOpen(attempt, host));
        return new Refused(NOT_ALLOWED, explanation, null, ownerCanAllow ? suggestedRule(attempt) : null);
    }

    /** Explains that a rule without a port doesn't allow plain TCP, if that is the cause. Otherwise returns "". */
    private String missingPortHint(ConnectionAttempt attempt) {
        if (attempt.kind() != Kind.TCP || attempt.address() != null) {
            return "";
        }
        return sandboxRules
                .findAllowRule(attempt, attempt.host())
                .map(rule -> "; '%s' admits only HTTP and HTTPS, and other TCP needs its port named, as in '%s'"
                        .formatted(rule.text(), suggestedRule(attempt)))
                .orElse("");
    }

    private static String suggestedRule(ConnectionAttempt attempt) {
        boolean byAddress = attempt.address() != null && (attempt.kind() == Kind.UDP || attempt.kind() == Kind.TCP);
        HostName host = byAddress ? Objects.requireNonNull(attempt.address()) : attempt.host();
        if (attempt.kind() == Kind.TCP && attempt.isOnWebPort() && !host.isAddress()) {
            return "passthrough %s:%d".formatted(host, attempt.port());
        }
        boolean needsNoPort = attempt.port() == 0 || (attempt.isOnWebPort() && attempt.kind() != Kind.UDP);
        return needsNoPort ? host.text() : host + ":" + attempt.port();
    }

    private static String describe(ConnectionAttempt attempt) {
        String target = attempt.host() + (attempt.port() == 0 ? "" : ":" + attempt.port());
        if (attempt.path() != null) {
            return String.join(",", attempt.methods()) + " " + target
                    + EgressLogEntry.truncate(attempt.path().text());
        }
        return attempt.kind() == Kind.CONTACT ? target : attempt.kind() + " to " + target;
    }
}
