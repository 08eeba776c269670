package dev.firepit.egress.policy;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.catalog.HostReleases;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.egress.secret.HeaderRules;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.tenant.Tenant;
import dev.firepit.tenant.TenantService;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Validates network policies, and builds the {@link PolicyEvaluator} that enforces one. */
@Singleton
public final class NetworkPolicyService {
    private static final Logger LOG = Logger.getLogger(NetworkPolicyService.class);
    private static final int MAX_SECRETS = 64;
    private static final int MAX_HEADERS = 256;
    private static final int MAX_ASK_RULES = 256;

    private final OperatorRules operator;
    private final SecretService secrets;
    private final HeaderRules headerRules;
    private final TenantService tenants;
    private final HostReleases releases;
    private final Lease lease;

    NetworkPolicyService(
            OperatorRules operator,
            SecretService secrets,
            HeaderRules headerRules,
            TenantService tenants,
            HostReleases releases,
            Lease lease) {
        this.releases = releases;
        this.lease = lease;
        this.headerRules = headerRules;
        this.operator = operator;
        this.secrets = secrets;
        this.tenants = tenants;
    }

    /**
     * Validates a policy, and returns it with its rules normalized, its secrets granted and its header values sealed.
     *
     * @param prefix goes before a field's name in an error
     */
    public NetworkPolicy validate(TenantId tenant, String prefix, NetworkPolicy requested) {
        RuleLayer layer = RuleLayer.parse(prefix, requested);
        layer.allow().all().forEach(rule -> requireWithinCeiling(prefix + "allow", rule));
        layer.ask().all().forEach(rule -> requireWithinCeiling(prefix + "ask", rule));
        for (String profile : requested.profiles()) {
            if (!operator.profiles().containsKey(profile)) {
                String known = String.join(", ", operator.profiles().keySet());
                throw FirepitException.invalid(
                        prefix + "profiles",
                        "there is no profile '%s'; the server's settings define %s"
                                .formatted(profile, known.isEmpty() ? "none" : known));
            }
        }
        if (!requested.ask().isEmpty()) {
            requireAskRulesApply(prefix, requested);
            releases.requireAllUpgraded("ask rules");
        }
        if (requested.secrets().size() > MAX_SECRETS) {
            throw FirepitException.invalid(prefix + "secrets", "may name %d at most".formatted(MAX_SECRETS));
        }
        Map<String, String> grants = grantSecrets(tenant, prefix + "secrets", requested);
        var validated = new NetworkPolicy(
                        layer.allow().texts(),
                        layer.deny().texts(),
                        requested.profiles(),
                        List.of(),
                        sealHeaders(tenant, prefix + "rules", requested.headers()))
                .withAsk(layer.ask().texts());
        return withoutRevoked(tenant, NetworkPolicy.NOTHING.and(validated.withGrants(grants)));
    }

    /** Parses the policy's rules, and refuses an ask rule under which no request would ever be asked about. */
    void requireAskRulesApply(String prefix, NetworkPolicy policy) {
        RuleLayer layer = RuleLayer.parse(prefix, policy);
        if (layer.ask().all().size() > MAX_ASK_RULES) {
            throw FirepitException.invalid(
                    prefix + "ask", "may hold %d rules at most; join some with *.".formatted(MAX_ASK_RULES));
        }
        RuleIndex winning = policy.profiles().stream()
                .flatMap(name -> Stream.ofNullable(operator.profiles().get(name)))
                .reduce(layer, RuleLayer::and)
                .withoutCatchAll()
                .allow();
        for (Rule rule : layer.ask().all()) {
            winning.findCovering(rule).ifPresent(allow -> {
                throw FirepitException.invalid(
                        prefix + "ask",
                        "'%s' would never ask, because the allow rule '%s' covers all of it; narrow that rule, or drop one of the two"
                                .formatted(rule.text(), allow.text()));
            });
        }
    }

    /** A name that already has an id keeps it, so that validating a stored policy never renews a revoked grant. */
    private Map<String, String> grantSecrets(TenantId tenant, String field, NetworkPolicy requested) {
        var grants = new LinkedHashMap<String, String>();
        for (String name : requested.secrets()) {
            grants.put(
                    name,
                    Optional.ofNullable(requested.secretIds().get(name))
                            .or(() -> secrets.find(tenant, name).map(Secret::id))
                            .orElseThrow(() -> FirepitException.inField(
                                    INVALID_REQUEST, field, SecretService.notFoundMessage(name))));
        }
        return grants;
    }

    /**
     * Returns a validated policy as it is enforced and shown to clients: without secrets that have since been deleted.
     */
    public NetworkPolicy withoutRevoked(TenantId tenant, NetworkPolicy policy) {
        var grants = new LinkedHashMap<String, String>();
        secretsOf(tenant, policy).forEach(secret -> grants.put(secret.name(), secret.id()));
        return policy.withGrants(grants);
    }

    private Map<String, Map<String, String>> sealHeaders(
            TenantId tenant, String field, Map<String, Map<String, String>> headers) {
        if (headers.values().stream()
                        .mapToInt(values -> Math.max(1, values.size()))
                        .sum()
                > MAX_HEADERS) {
            throw FirepitException.invalid(field, "may set %d headers at most".formatted(MAX_HEADERS));
        }
        Map<String, String> secretIds = headerRules.secretIds(
                tenant,
                field,
                headers.values().stream()
                        .flatMap(values -> values.values().stream())
                        .toList());
        var sealed = new TreeMap<String, Map<String, String>>();
        headers.forEach((pattern, values) -> {
            Rule rule = Rule.parse(field, pattern);
            String hosts = rule.hosts().text();
            if (rule.isForAnyHost() || !rule.text().equals(hosts) || sealed.containsKey(hosts)) {
                throw FirepitException.invalid(
                        field, "'%s' must be a name or *.suffix alone, given once".formatted(pattern));
            }
            var sealedValues = new TreeMap<String, String>();
            values.forEach(
                    (name, value) -> sealedValues.put(name, headerRules.seal(field, hosts, name, value, secretIds)));
            sealed.put(hosts, sealedValues);
        });
        return sealed;
    }

    /**
     * Refuses a rule for a single host that the ceiling forbids. A wildcard or a range may overlap the ceiling, which
     * then limits it at each decision.
     */
    private void requireWithinCeiling(String field, Rule rule) {
        HostName.parse(rule.hosts().text()).ifPresent(host -> {
            var anyAttempt = ConnectionAttempt.lookup(host);
            RuleLayer ceiling = operator.ceiling();
            if (ceiling.findAllowRule(anyAttempt, host).isEmpty()
                    || ceiling.findDenyRule(anyAttempt, host).isPresent()) {
                throw FirepitException.invalid(
                        field,
                        "'%s' is beyond the ceiling that the operator has set; leave it out".formatted(rule.text()));
            }
        });
    }

    public PolicyEvaluator evaluatorFor(TenantId tenant, NetworkPolicy policy) {
        return evaluatorFor(tenant, policy, () -> tenants.find(tenant).map(Tenant::privateHosts));
    }

    /**
     * Like {@link #evaluatorFor}, but also opens one private host, for this evaluator alone.
     *
     * @param host a name or an address that the operator has chosen, with its port if it has one
     */
    public PolicyEvaluator evaluatorOpening(String host, TenantId tenant, NetworkPolicy policy) {
        RuleIndex opened = RuleIndex.parse("host", List.of(host));
        return evaluatorFor(
                tenant,
                policy,
                () -> tenants.find(tenant).map(found -> found.privateHosts().and(opened)));
    }

    private PolicyEvaluator evaluatorFor(
            TenantId tenant, NetworkPolicy policy, Supplier<Optional<RuleIndex>> privateHosts) {
        RuleLayer layer = RuleLayer.parse("", policy);
        for (String name : policy.profiles()) {
            RuleLayer profile = operator.profiles().get(name);
            if (profile == null) {
                // The profile's deny rules are missing too, so the remaining rules might allow too much.
                LOG.warnf("a sandbox names the profile %s, which the settings lack, so it reaches nothing", name);
                return evaluatorFor(tenant, NetworkPolicy.NOTHING);
            }
            layer = layer.and(profile);
        }
        return new PolicyEvaluator(
                tenant,
                layer,
                operator,
                privateHosts,
                new SandboxCredentials(tenant, secrets.follow(tenant, policy.grants()), policy.headers(), headerRules),
                lease);
    }

    /** Returns the guest's environment variables that hold placeholders for the policy's secrets. */
    public Map<String, String> placeholders(TenantId tenant, NetworkPolicy policy) {
        var env = new HashMap<String, String>();
        secretsOf(tenant, policy).forEach(secret -> env.putAll(secret.environment()));
        return env;
    }

    private List<Secret> secretsOf(TenantId tenant, NetworkPolicy policy) {
        return secrets.follow(tenant, policy.grants()).get();
    }

    public NetworkPolicy ceiling() {
        return policyOf(operator.ceiling());
    }

    public Map<String, NetworkPolicy> profiles() {
        var profiles = new TreeMap<String, NetworkPolicy>();
        operator.profiles().forEach((name, layer) -> profiles.put(name, policyOf(layer)));
        return profiles;
    }

    private static NetworkPolicy policyOf(RuleLayer layer) {
        return new NetworkPolicy(layer.allow().texts(), layer.deny().texts(), List.of(), List.of());
    }
}
