package dev.firepit.egress.gateway;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.HostPattern;
import dev.firepit.egress.policy.PolicyEvaluator;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Remembers which name each address in a DNS answer was for. Most names get a virtual address, which isn't routable and
 * represents that name alone. A stream that names no host, such as SSH, thus still shows where it is meant to go.
 */
final class VirtualAddresses {
    private static final HostPattern.Range RANGE = HostPattern.Range.of("198.19.0.0", 16);
    private static final int RANGE_SIZE = 1 << 16;
    private static final int MAX_ENTRIES = 2048;

    private final LinkedHashMap<HostName, HostName> names = new LinkedHashMap<>(4, 0.75f, true);

    static boolean isVirtual(HostName address) {
        return RANGE.contains(address.bits());
    }

    /**
     * Returns the name's virtual address. It derives from the name's hash, and moves on to the next if that is taken.
     */
    HostName assign(HostName name) {
        for (int probe = 0; ; probe++) {
            HostName address = candidate(name, probe);
            if (names.getOrDefault(address, name).equals(name)) {
                remember(address, name);
                return address;
            }
        }
    }

    void remember(HostName address, HostName name) {
        names.put(address, name);
        if (names.size() > MAX_ENTRIES) {
            names.pollFirstEntry();
        }
    }

    /**
     * Returns the name that the guest looked up to get this address, if known. A guest may have cached a virtual
     * address before a restart or a fork, so an unknown one is matched against the names in the sandbox's rules.
     */
    @Nullable
    HostName nameOf(HostName address, PolicyEvaluator evaluator) {
        HostName name = names.get(address);
        if (name != null || !isVirtual(address)) {
            return name;
        }
        return evaluator
                .namedHosts()
                .filter(named -> candidate(named, 0).equals(address))
                .findFirst()
                .orElse(null);
    }

    private static HostName candidate(HostName name, int probe) {
        return HostName.of(RANGE.first() + Math.floorMod(name.text().hashCode() + probe, RANGE_SIZE));
    }
}
