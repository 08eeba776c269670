package dev.firepit.fuzz;

import static java.util.Map.entry;

import dev.firepit.dockerfile.DockerfileTarget;
import dev.firepit.dockerfile.IgnoreTarget;
import dev.firepit.e2b.ConnectTarget;
import dev.firepit.gateway.OpeningTarget;
import dev.firepit.guest.AgentTarget;
import dev.firepit.guest.FramesTarget;
import dev.firepit.guest.TarTarget;
import dev.firepit.interpreter.CellsTarget;
import dev.firepit.machine.Ext4Target;
import dev.firepit.network.ConnectionsTarget;
import dev.firepit.rule.RulesTarget;
import java.util.Collections;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Every target, by the name that {@code scripts/fuzz} takes. */
final class Targets {
    static final NavigableMap<String, Target> ALL =
            Collections.unmodifiableNavigableMap(new TreeMap<>(Map.<String, Target>ofEntries(
                    entry("agent", new AgentTarget()),
                    entry("cells", new CellsTarget()),
                    entry("connect", new ConnectTarget()),
                    entry("connections", new ConnectionsTarget()),
                    entry("dockerfile", new DockerfileTarget()),
                    entry("ext4", new Ext4Target()),
                    entry("frames", new FramesTarget()),
                    entry("ignore", new IgnoreTarget()),
                    entry("opening", new OpeningTarget()),
                    entry("rules", new RulesTarget()),
                    entry("tar", new TarTarget()))));

    private Targets() {}
}
