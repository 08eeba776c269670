package dev.firepit.fuzz;

import static java.util.Map.entry;

import dev.firepit.base.rule.RulesTarget;
import dev.firepit.build.dockerfile.DockerfileTarget;
import dev.firepit.build.dockerfile.IgnoreTarget;
import dev.firepit.egress.gateway.ProtocolDetectorTarget;
import dev.firepit.egress.secret.AwsSignerTarget;
import dev.firepit.http.e2b.envd.ConnectTarget;
import dev.firepit.sandbox.diff.GitignoreTarget;
import dev.firepit.sandbox.diff.PatchTarget;
import dev.firepit.sandbox.interpreter.CellsTarget;
import dev.firepit.vm.agent.AgentTarget;
import dev.firepit.vm.agent.FramesTarget;
import dev.firepit.vm.agent.TarTarget;
import dev.firepit.vm.machine.Ext4Target;
import dev.firepit.vm.machine.InodesTarget;
import dev.firepit.vm.network.ConnectionsTarget;
import dev.firepit.volume.nfs.NfsTarget;
import java.util.Collections;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Every target, by the name that {@code scripts/fuzz} takes. */
final class FuzzTargets {
    static final NavigableMap<String, FuzzTarget> ALL =
            Collections.unmodifiableNavigableMap(new TreeMap<>(Map.<String, FuzzTarget>ofEntries(
                    entry("agent", new AgentTarget()),
                    entry("cells", new CellsTarget()),
                    entry("connect", new ConnectTarget()),
                    entry("connections", new ConnectionsTarget()),
                    entry("dockerfile", new DockerfileTarget()),
                    entry("ext4", new Ext4Target()),
                    entry("frames", new FramesTarget()),
                    entry("gitignore", new GitignoreTarget()),
                    entry("ignore", new IgnoreTarget()),
                    entry("inodes", new InodesTarget()),
                    entry("nfs", new NfsTarget()),
                    entry("opening", new ProtocolDetectorTarget()),
                    entry("patch", new PatchTarget()),
                    entry("rules", new RulesTarget()),
                    entry("sigv4", new AwsSignerTarget()),
                    entry("tar", new TarTarget()))));

    private FuzzTargets() {}
}
