package dev.firepit.egress;

import static dev.firepit.error.ErrorCode.BAD_SETTING;

import dev.firepit.error.FirepitException;
import dev.firepit.rule.Attempt;
import dev.firepit.rule.Host;
import dev.firepit.rule.Rule;
import dev.firepit.rule.Rules;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import jakarta.inject.Singleton;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The rules that only the settings can give: the ceiling, the profiles, and the private hosts that are open. */
@Singleton
public final class OperatorRules {
    private final Layer ceiling;
    private final Rules opened;
    private final Map<String, Layer> profiles = new TreeMap<>();
    private final PrivateAddresses privateAddresses = new PrivateAddresses();

    public OperatorRules(Settings settings) {
        ceiling = Layer.parse(
                "firepit.egress.ceiling.",
                split(settings.text(Setting.CEILING_ALLOW)),
                split(settings.text(Setting.CEILING_DENY)));
        opened = rulesIn(settings, Setting.EGRESS_PRIVATE);
        if (opened.all().stream().anyMatch(Rule::isForAnyHost)) {
            throw new FirepitException(
                    BAD_SETTING,
                    "%s holds *, which would open the host itself; name hosts or ranges"
                            .formatted(Setting.EGRESS_PRIVATE.variable()));
        }
        settings.profiles()
                .forEach((name, profile) -> profiles.put(
                        name,
                        Layer.parse(
                                "firepit.egress.profile.%s.".formatted(name),
                                split(profile.allow()),
                                split(profile.deny()))));
    }

    public static Rules rulesIn(Settings settings, Setting setting) {
        return Rules.parseWithoutPassthrough(setting.key(), split(settings.text(setting)));
    }

    private static List<String> split(String rules) {
        return Arrays.stream(rules.split("[;\\n]", -1))
                .filter(rule -> !rule.isBlank())
                .toList();
    }

    Layer ceiling() {
        return ceiling;
    }

    Map<String, Layer> profiles() {
        return profiles;
    }

    public boolean isPrivate(Host address) {
        return privateAddresses.contains(address);
    }

    boolean opens(Attempt attempt, Host host) {
        return opened.find(host, rule -> rule.admits(attempt)).isPresent();
    }
}
