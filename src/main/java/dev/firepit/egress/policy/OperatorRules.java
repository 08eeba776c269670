package dev.firepit.egress.policy;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.base.settings.EgressSettings;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Singleton;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The rules that only the operator's settings can give: the ceiling, which limits every sandbox's policy, the named
 * profiles, and the private hosts that sandboxes may be allowed to reach.
 */
@Singleton
public final class OperatorRules {
    private final RuleLayer ceiling;
    private final RuleIndex openPrivateHosts;
    private final Map<String, RuleLayer> profiles = new TreeMap<>();
    private final PrivateAddresses privateAddresses = new PrivateAddresses();

    public OperatorRules(Settings settings) {
        EgressSettings egress = settings.egress();
        ceiling = RuleLayer.parse(
                "firepit.egress.ceiling.",
                split(egress.ceilingAllow()),
                split(egress.ceilingDeny().orElse("")));
        openPrivateHosts = rulesIn("firepit.egress.private", egress.privateHosts());
        if (openPrivateHosts.all().stream().anyMatch(Rule::isForAnyHost)) {
            throw new FirepitException(
                    BAD_SETTING,
                    "FIREPIT_EGRESS_PRIVATE holds *, which would open the host itself; name hosts or ranges");
        }
        egress.profiles()
                .forEach((name, profile) -> profiles.put(
                        name,
                        RuleLayer.parse(
                                "firepit.egress.profile.%s.".formatted(name),
                                split(profile.allow().orElse("")),
                                split(profile.deny().orElse("")))));
    }

    public static RuleIndex rulesIn(String key, Optional<String> rules) {
        return RuleIndex.parseWithoutPassthrough(key, split(rules.orElse("")));
    }

    private static List<String> split(String rules) {
        return Arrays.stream(rules.split("[;\\n]", -1))
                .filter(rule -> !rule.isBlank())
                .toList();
    }

    RuleLayer ceiling() {
        return ceiling;
    }

    Map<String, RuleLayer> profiles() {
        return profiles;
    }

    public boolean isPrivate(HostName address) {
        return privateAddresses.contains(address);
    }

    boolean opensPrivateHost(ConnectionAttempt attempt, HostName host) {
        return openPrivateHosts.find(host, rule -> rule.allows(attempt)).isPresent();
    }
}
