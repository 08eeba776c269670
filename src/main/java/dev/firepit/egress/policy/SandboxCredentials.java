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

/** What one sandbox's requests may carry, as it stands at each call. */
final class SandboxCredentials implements Function<HostName, List<Credential>> {
    private final Supplier<List<Secret>> secrets;
    private final RuleIndex ruledHosts;
    private final Map<String, List<Supplier<Optional<Credential>>>> headers = new HashMap<>();

    SandboxCredentials(
            TenantId tenant,
            Supplier<List<Secret>> secrets,
            Map<String, Map<String, String>> sealedHeaders,
            HeaderRules rules) {
        this.secrets = secrets;
        ruledHosts = RuleIndex.parse("headers", List.copyOf(sealedHeaders.keySet()));
        sealedHeaders.forEach((hosts, values) -> headers.put(
                hosts,
                values.entrySet().stream()
                        .map(header -> rules.open(tenant, hosts, header.getKey(), header.getValue()))
                        .toList()));
    }

    /** Those for any request to this host. Of the header rules, only the narrowest applies. */
    @Override
    public List<Credential> apply(HostName host) {
        var anything = ConnectionAttempt.of(ConnectionAttempt.Kind.CONTACT, host, null, 0);
        var found = new ArrayList<Credential>(secrets.get());
        ruledHosts
                .find(host, _ -> true)
                .ifPresent(rule -> requireNonNull(headers.get(rule.text()))
                        .forEach(header -> header.get().ifPresent(found::add)));
        found.removeIf(credential -> !credential.isBoundTo(anything));
        return found;
    }
}
