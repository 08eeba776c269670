package dev.firepit.egress;

import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.TenantId;
import dev.firepit.rule.Attempt;
import dev.firepit.rule.Host;
import dev.firepit.rule.Rules;
import dev.firepit.secret.Credential;
import dev.firepit.secret.HeaderRules;
import dev.firepit.secret.Secret;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** What one sandbox's requests may carry, as it stands at each call. */
final class Credentials implements Function<Host, List<Credential>> {
    private final Supplier<List<Secret>> secrets;
    private final Rules ruledHosts;
    private final Map<String, List<Supplier<Optional<Credential>>>> headers = new HashMap<>();

    Credentials(
            TenantId tenant,
            Supplier<List<Secret>> secrets,
            Map<String, Map<String, String>> sealedHeaders,
            HeaderRules rules) {
        this.secrets = secrets;
        ruledHosts = Rules.parse("headers", List.copyOf(sealedHeaders.keySet()));
        sealedHeaders.forEach((hosts, values) -> headers.put(
                hosts,
                values.entrySet().stream()
                        .map(header -> rules.open(tenant, hosts, header.getKey(), header.getValue()))
                        .toList()));
    }

    /** Those for any request to this host. Of the header rules, only the narrowest applies. */
    @Override
    public List<Credential> apply(Host host) {
        var anything = Attempt.of(Attempt.Kind.CONTACT, host, null, 0);
        var found = new ArrayList<Credential>(secrets.get());
        ruledHosts
                .find(host, _ -> true)
                .ifPresent(rule -> requireNonNull(headers.get(rule.text()))
                        .forEach(header -> header.get().ifPresent(found::add)));
        found.removeIf(credential -> !credential.isBoundTo(anything));
        return found;
    }
}
