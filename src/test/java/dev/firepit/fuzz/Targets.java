package dev.firepit.fuzz;

import dev.firepit.dockerfile.DockerfileTarget;
import dev.firepit.dockerfile.IgnoreTarget;
import dev.firepit.e2b.ConnectTarget;
import dev.firepit.gateway.OpeningTarget;
import dev.firepit.guest.AgentTarget;
import dev.firepit.guest.FramesTarget;
import dev.firepit.guest.TarTarget;
import dev.firepit.interpreter.CellsTarget;
import dev.firepit.machine.Ext4Target;
import dev.firepit.rule.RulesTarget;
import java.util.Collections;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Every target, by the name that {@code scripts/fuzz} takes. */
final class Targets {
    static final NavigableMap<String, Target> ALL = Collections.unmodifiableNavigableMap(new TreeMap<>(Map.of(
            "agent", new AgentTarget(),
            "cells", new CellsTarget(),
            "connect", new ConnectTarget(),
            "dockerfile", new DockerfileTarget(),
            "ext4", new Ext4Target(),
            "frames", new FramesTarget(),
            "ignore", new IgnoreTarget(),
            "opening", new OpeningTarget(),
            "rules", new RulesTarget(),
            "tar", new TarTarget())));

    private Targets() {}
}
