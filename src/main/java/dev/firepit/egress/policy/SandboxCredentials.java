package dev.firepit.egress.policy;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.egress.secret.Credential;
import dev.firepit.egress.secret.HeaderRules;
import dev.firepit.egress.secret.Secret;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Finds the secrets and header rules that one sandbox's requests to a host may carry. Each call sees the current
 * secrets, so rotation and deletion apply at once.
 */
final class SandboxCredentials implements Function<HostName, List<Credential>> {
    private final Supplier<List<Secret>> secrets;
    private final RuleIndex headerRuleHosts;
    private final Map<String, List<Supplier<Optional<Credential>>>> headers = new HashMap<>();

    SandboxCredentials(
            TenantId tenant,
            Supplier<List<Secret>> secrets,
            Map<String, Map<String, String>> sealedHeaders,
            HeaderRules rules) {
        this.secrets = secrets;
        headerRuleHosts = RuleIndex.parse("headers", List.copyOf(sealedHeaders.keySet()));
        sealedHeaders.forEach((hosts, values) -> headers.put(
                hosts,
                values.entrySet().stream()
                        .map(header -> rules.open(tenant, hosts, header.getKey(), header.getValue()))
                        .toList()));
    }

    /** Returns the credentials for this host. Of the header rules, only the most specific one applies. */
    @Override
    public List<Credential> apply(HostName host) {
        var anyAttempt = ConnectionAttempt.of(ConnectionAttempt.Kind.CONTACT, host, null, 0);
        var found = new ArrayList<Credential>();
        for (Secret secret : secrets.get()) {
            found.add(secret);
            Optional.ofNullable(secret.tokenEndpoint()).ifPresent(found::add);
        }
        headerRuleHosts
                .find(host, _ -> true)
                .ifPresent(rule -> requireNonNull(headers.get(rule.text()))
                        .forEach(header -> header.get().ifPresent(found::add)));
        found.removeIf(credential -> !credential.isBoundTo(anyAttempt));
        return found;
    }
}
