package dev.firepit.egress.gateway;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.HostPattern;
import dev.firepit.egress.policy.PolicyEvaluator;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Which name a guest was given each address for. Most get a stand-in, which leads nowhere and stands for that name
 * alone, so that a stream which names no host still shows where it is meant to go.
 */
final class VirtualAddresses {
    private static final HostPattern.Range STAND_INS = HostPattern.Range.of("198.19.0.0", 16);
    private static final int STAND_IN_COUNT = 1 << 16;
    private static final int MOST_ENTRIES = 2048;

    private final LinkedHashMap<HostName, HostName> names = new LinkedHashMap<>(4, 0.75f, true);

    static boolean isStandIn(HostName address) {
        return STAND_INS.contains(address.bits());
    }

    HostName standInFor(HostName name) {
        for (int step = 0; ; step++) {
            HostName address = standIn(name, step);
            if (names.getOrDefault(address, name).equals(name)) {
                note(address, name);
                return address;
            }
        }
    }

    void note(HostName address, HostName name) {
        names.put(address, name);
        if (names.size() > MOST_ENTRIES) {
            names.pollFirstEntry();
        }
    }

    /** A guest may hold a stand-in from before a restart or a fork; those follow from the names in its rules. */
    @Nullable
    HostName nameAt(HostName address, PolicyEvaluator evaluator) {
        HostName name = names.get(address);
        if (name != null || !isStandIn(address)) {
            return name;
        }
        return evaluator
                .namedHosts()
                .filter(named -> standIn(named, 0).equals(address))
                .findFirst()
                .orElse(null);
    }

    private static HostName standIn(HostName name, int step) {
        return HostName.of(STAND_INS.first() + Math.floorMod(name.text().hashCode() + step, STAND_IN_COUNT));
    }
}
