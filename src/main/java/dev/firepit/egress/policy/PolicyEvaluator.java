package dev.firepit.egress.policy;

import static dev.firepit.egress.policy.Decision.Reason.BEYOND_CEILING;
import static dev.firepit.egress.policy.Decision.Reason.DENIED;
import static dev.firepit.egress.policy.Decision.Reason.NOT_ALLOWED;
import static dev.firepit.egress.policy.Decision.Reason.PRIVATE_ADDRESS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.Lease;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.ConnectionAttempt.Kind;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.HostPattern;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.secret.Credential;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Decides one sandbox's attempts. Any deny rule wins. Otherwise the sandbox and the ceiling must both allow the name,
 * or both allow the address: a rule for one never opens the other.
 */
public final class PolicyEvaluator {
    private final TenantId tenant;
    private final RuleLayer own;
    private final OperatorRules operator;
    private final Supplier<Optional<RuleIndex>> openedForTenant;
    private final Function<HostName, List<Credential>> credentials;
    private final Lease lease;

    PolicyEvaluator(
            TenantId tenant,
            RuleLayer own,
            OperatorRules operator,
            Supplier<Optional<RuleIndex>> openedForTenant,
            Function<HostName, List<Credential>> credentials,
            Lease lease) {
        this.lease = lease;
        this.tenant = tenant;
        this.own = own;
        this.openedForTenant = openedForTenant;
        this.operator = operator;
        this.credentials = credentials;
    }

    public TenantId tenant() {
        return tenant;
    }

    /** Whether the operator has opened this private host, for all or for the tenant. */
    public boolean isOpened(ConnectionAttempt attempt, HostName host) {
        return operator.opens(attempt, host)
                || openedForTenant
                        .get()
                        .flatMap(rules -> rules.find(host, rule -> rule.admits(attempt)))
                        .isPresent();
    }

    /** While it is, another host may have the sandbox, so nothing may pass. */
    public boolean isFenced() {
        return !lease.holds();
    }

    public Decision decide(ConnectionAttempt attempt) {
        if (isFenced()) {
            return new Refused(Decision.Reason.HOST_FENCED, "the sandbox's host has lost touch with its fleet");
        }
        for (HostName host : Arrays.asList(attempt.name(), attempt.address())) {
            Optional<Refused> denial = host == null ? Optional.empty() : denial(attempt, host);
            if (denial.isPresent()) {
                return denial.get();
            }
        }
        Decision refusal = null;
        for (HostName host : ways(attempt)) {
            Optional<Decision> found = decide(attempt, host);
            if (found.isPresent() && found.get() instanceof Allowed allowed) {
                return allowed;
            }
            refusal = found.orElse(refusal);
        }
        return refusal != null ? refusal : notAllowed(attempt);
    }

    /** Decides again on an address that the allowed host turned out to have. */
    public Decision reach(ConnectionAttempt attempt, Allowed allowed, HostName address) {
        Optional<Refused> denial = denial(attempt, address);
        if (denial.isPresent()) {
            return denial.get();
        }
        if (!operator.isPrivate(address)) {
            return allowed;
        }
        boolean opened = isOpened(attempt, allowed.host()) || isOpened(attempt, address);
        if (opened && !allowed.rule().isForAnyHost()) {
            return allowed;
        }
        String what = allowed.host().isAddress() ? address + " is" : allowed.host() + " has";
        if (!opened) {
            return new Refused(
                    PRIVATE_ADDRESS, what + " a private address or the host's own, which only the operator can open");
        }
        return new Refused(
                PRIVATE_ADDRESS,
                what + " a private address, and * is the public internet alone",
                null,
                suggestion(attempt));
    }

    /** Whether the guest may learn this address of a name: only where dialling it would come to the same. */
    public boolean mayKnow(HostName name, HostName address) {
        return !own.mentions(name) && !operator.ceiling().mentions(name) && !operator.isPrivate(address);
    }

    /** Whether a rule says to leave this address and port unread, whatever is spoken there. */
    public boolean leavesUnread(ConnectionAttempt attempt) {
        return decide(attempt.as(Kind.TLS)) instanceof Allowed allowed
                && allowed.host().isAddress()
                && allowed.rule().passthrough()
                && Stream.of(own, operator.ceiling())
                        .allMatch(layer -> layer.deny().all().isEmpty());
    }

    /** What any request to this host may carry, and that replies may therefore hold. */
    public List<Credential> credentialsAt(HostName host) {
        return credentials.apply(host);
    }

    /** The names that rules give in full. */
    public Stream<HostName> namedHosts() {
        return own.allow().all().stream()
                .flatMap(rule -> rule.hosts() instanceof HostPattern.Name(String name)
                        ? Stream.of(new HostName(name, false))
                        : Stream.empty());
    }

    private List<HostName> ways(ConnectionAttempt attempt) {
        HostName name = attempt.name();
        HostName address = attempt.address();
        if (name == null || address == null) {
            return List.of(attempt.host());
        }
        // Here the name is only what the guest once looked up.
        if (attempt.kind() == Kind.TCP || attempt.kind() == Kind.UDP) {
            return List.of(address);
        }
        boolean special = own.names(name, attempt.port())
                || operator.ceiling().names(name, attempt.port())
                || carriesSecret(attempt);
        if (!special) {
            return List.of(address, name);
        }
        return attempt.kind() == Kind.TLS ? List.of(name) : List.of(name, address);
    }

    /** Empty if no rule of the sandbox's own admits it. */
    private Optional<Decision> decide(ConnectionAttempt attempt, HostName host) {
        return own.sandboxPermission(attempt, host)
                .filter(rule -> !needsMoreThan(rule, attempt))
                .map(rule -> {
                    if (operator.ceiling().permission(attempt, host).isEmpty()) {
                        return new Refused(BEYOND_CEILING, describe(attempt) + " is beyond what the operator allows");
                    }
                    var allowed = new Allowed(host, rule);
                    return host.isAddress() ? reach(attempt, allowed, host) : allowed;
                });
    }

    private boolean needsMoreThan(Rule rule, ConnectionAttempt attempt) {
        return switch (attempt.kind()) {
            case TLS -> (!rule.passthrough() || rule.isForAnyHost()) && carriesSecret(attempt);
            // QUIC would go round the rules on names; refused, clients fall back to TCP.
            case UDP -> rule.isForAnyHost() && attempt.port() == 443;
            case CONTACT, TCP, HTTP -> false;
        };
    }

    private boolean carriesSecret(ConnectionAttempt attempt) {
        ConnectionAttempt anything = attempt.as(Kind.CONTACT);
        return credentialsAt(attempt.host()).stream().anyMatch(credential -> credential.isBoundTo(anything));
    }

    private Optional<Refused> denial(ConnectionAttempt attempt, HostName host) {
        return operator.ceiling()
                .denial(attempt, host)
                .map(rule -> new Refused(
                        BEYOND_CEILING,
                        "the operator denies %s, by '%s'".formatted(describe(attempt), rule.text()),
                        rule,
                        null))
                .or(() -> own.denial(attempt, host)
                        .map(rule -> new Refused(
                                DENIED,
                                "the sandbox's policy denies %s, by '%s'".formatted(describe(attempt), rule.text()),
                                rule,
                                null)));
    }

    private Refused notAllowed(ConnectionAttempt attempt) {
        HostName host = attempt.kind() == Kind.UDP && attempt.address() != null ? attempt.address() : attempt.host();
        String explanation = "the sandbox's policy doesn't allow " + describe(attempt) + missingPort(attempt);
        boolean possible = operator.ceiling().permission(attempt, host).isPresent()
                && (!host.isAddress() || !operator.isPrivate(host) || isOpened(attempt, host));
        return new Refused(NOT_ALLOWED, explanation, null, possible ? suggestion(attempt) : null);
    }

    /** Says why a rule that seems to cover a stream doesn't, or is empty. */
    private String missingPort(ConnectionAttempt attempt) {
        if (attempt.kind() != Kind.TCP || attempt.address() != null) {
            return "";
        }
        return own.permission(attempt, attempt.host())
                .map(rule -> "; '%s' admits only HTTP and HTTPS, and other TCP needs its port named, as in '%s'"
                        .formatted(rule.text(), suggestion(attempt)))
                .orElse("");
    }

    private static String suggestion(ConnectionAttempt attempt) {
        boolean byAddress = attempt.address() != null && (attempt.kind() == Kind.UDP || attempt.kind() == Kind.TCP);
        HostName host = byAddress ? Objects.requireNonNull(attempt.address()) : attempt.host();
        if (attempt.kind() == Kind.TCP && attempt.isOnWebPort() && !host.isAddress()) {
            return "passthrough %s:%d".formatted(host, attempt.port());
        }
        boolean usual = attempt.port() == 0 || (attempt.isOnWebPort() && attempt.kind() != Kind.UDP);
        return usual ? host.text() : host + ":" + attempt.port();
    }

    private static String describe(ConnectionAttempt attempt) {
        String place = attempt.host() + (attempt.port() == 0 ? "" : ":" + attempt.port());
        if (attempt.path() != null) {
            return String.join(",", attempt.methods()) + " " + place
                    + EgressLogEntry.cut(attempt.path().text());
        }
        return attempt.kind() == Kind.CONTACT ? place : attempt.kind() + " to " + place;
    }
}
