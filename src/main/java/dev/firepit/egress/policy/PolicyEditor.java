package dev.firepit.egress.policy;

import static dev.firepit.base.error.ErrorCode.PRECONDITION_FAILED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.HostPattern;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Computes the result of applying a {@link PolicyChange} to a sandbox's or a key's policy. It stores nothing. */
@Singleton
public final class PolicyEditor {
    /** The precondition of a client that names no version. */
    public static final Predicate<String> ANY_VERSION = _ -> true;

    private final NetworkPolicyService policies;

    PolicyEditor(NetworkPolicyService policies) {
        this.policies = policies;
    }

    /** The policy in a column of the catalog, as clients see it. */
    public NetworkPolicy read(TenantId tenant, @Nullable String column) {
        return policies.withoutRevoked(tenant, NetworkPolicy.ofColumn(column));
    }

    /** Refuses the change unless the precondition accepts the {@link NetworkPolicy#version} of the current policy. */
    public NetworkPolicy apply(
            TenantId tenant, NetworkPolicy current, PolicyChange change, Predicate<String> precondition) {
        if (!precondition.test(current.version())) {
            throw new FirepitException(
                    PRECONDITION_FAILED,
                    "the network policy is no longer at the version that you gave; read it again, and make your change to that");
        }
        NetworkPolicy given = policies.validate(tenant, "", change.requested());
        NetworkPolicy changed = switch (change) {
            case PolicyChange.Add _ -> current.and(given);
            case PolicyChange.AllowAlways _ -> current.and(given).withAsk(askRulesLeft(current, given));
            case PolicyChange.Replace replace -> given.and(headersToKeep(current, replace.keptHeaders()));
            case PolicyChange.ReplaceHosts _ -> given.and(keptByReplaceHosts(current, given));
        };
        // Lists that were each valid may be too long together, or contradict each other.
        policies.requireAskRulesApply("", changed);
        return changed;
    }

    private static List<String> askRulesLeft(NetworkPolicy current, NetworkPolicy added) {
        RuleIndex allowed = RuleIndex.parse("allow", added.allow());
        return RuleIndex.parse("ask", current.ask())
                .without(rule -> allowed.findCovering(rule).isPresent())
                .texts();
    }

    private static NetworkPolicy headersToKeep(NetworkPolicy current, @Nullable List<String> named) {
        List<String> existing = current.headerNames();
        List<String> kept = requireNonNullElse(named, existing);
        for (String name : kept) {
            if (!existing.contains(name)) {
                throw FirepitException.invalid(
                        "headers",
                        "the policy has no header rule '%s', and none can be set here; use a secret with a header"
                                .formatted(name));
            }
        }
        var headers = new TreeMap<String, Map<String, String>>();
        if (named == null || !named.isEmpty()) {
            // A host that is left with no header keeps its entry, or a wider rule's headers would begin to go to it.
            current.headers().forEach((hosts, values) -> {
                var remaining = new TreeMap<>(values);
                remaining.keySet().removeIf(header -> !kept.contains(NetworkPolicy.headerName(hosts, header)));
                headers.put(hosts, remaining);
            });
        }
        return new NetworkPolicy(List.of(), List.of(), List.of(), List.of(), headers);
    }

    /** What a {@link PolicyChange.ReplaceHosts} leaves of the current policy. */
    private NetworkPolicy keptByReplaceHosts(NetworkPolicy current, NetworkPolicy given) {
        var deny = new ArrayList<>(current.deny());
        deny.removeIf(PolicyEditor::isPlainAddressRule);
        Map<String, NetworkPolicy> defined = policies.profiles();
        var profiles = new ArrayList<>(current.profiles());
        profiles.retainAll(defined.keySet());
        if (!given.allow().contains(new HostPattern.Any().text())) {
            profiles.forEach(name -> deny.addAll(
                    defined.getOrDefault(name, NetworkPolicy.NOTHING).deny()));
            profiles.clear();
        }
        return new NetworkPolicy(List.of(), deny, profiles, List.of())
                .withGrants(current.grants())
                .withAsk(current.ask());
    }

    private static boolean isPlainAddressRule(String text) {
        Rule rule = Rule.parse("deny", text);
        return rule.hosts() instanceof HostPattern.Range
                && rule.text().equals(rule.hosts().text());
    }
}
