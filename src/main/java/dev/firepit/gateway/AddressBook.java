package dev.firepit.gateway;

import dev.firepit.egress.Judge;
import dev.firepit.rule.Host;
import dev.firepit.rule.Hosts;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Which name a guest was given each address for. Most get a stand-in, which leads nowhere and stands for that name
 * alone, so that a stream which names no host still shows where it is meant to go.
 */
final class AddressBook {
    private static final Hosts.Range STAND_INS = Hosts.Range.of("198.19.0.0", 16);
    private static final int STAND_IN_COUNT = 1 << 16;
    private static final int MOST_ENTRIES = 2048;

    private final LinkedHashMap<Host, Host> names = new LinkedHashMap<>(4, 0.75f, true);

    static boolean isStandIn(Host address) {
        return STAND_INS.contains(address.bits());
    }

    Host standInFor(Host name) {
        for (int step = 0; ; step++) {
            Host address = standIn(name, step);
            if (names.getOrDefault(address, name).equals(name)) {
                note(address, name);
                return address;
            }
        }
    }

    void note(Host address, Host name) {
        names.put(address, name);
        if (names.size() > MOST_ENTRIES) {
            names.pollFirstEntry();
        }
    }

    /** A guest may hold a stand-in from before a restart or a fork; those follow from the names in its rules. */
    @Nullable
    Host nameAt(Host address, Judge judge) {
        Host name = names.get(address);
        if (name != null || !isStandIn(address)) {
            return name;
        }
        return judge.namedHosts()
                .filter(named -> standIn(named, 0).equals(address))
                .findFirst()
                .orElse(null);
    }

    private static Host standIn(Host name, int step) {
        return Host.of(STAND_INS.first() + Math.floorMod(name.text().hashCode() + step, STAND_IN_COUNT));
    }
}
