package dev.firepit.template;

import dev.firepit.error.FirepitException;
import dev.firepit.machine.Machines;
import dev.firepit.machine.Platforms;
import dev.firepit.snapshot.Artifacts;
import dev.firepit.snapshot.Snapshots;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.Set;

/** After start-up, deletes the kernels, drives and VMMs of earlier versions once no snapshot or VM names them. */
@Singleton
public final class ArtifactSweep {
    private final Artifacts artifacts;
    private final Platforms platforms;
    private final BuiltIns builtIns;
    private final Snapshots snapshots;
    private final Machines machines;

    ArtifactSweep(Artifacts artifacts, Platforms platforms, BuiltIns builtIns, Snapshots snapshots, Machines machines) {
        this.artifacts = artifacts;
        this.platforms = platforms;
        this.builtIns = builtIns;
        this.snapshots = snapshots;
        this.machines = machines;
    }

    public void run() {
        artifacts.deleteDraft();
        Set<String> unused = artifacts.digests();
        // Before and after the machines, since each may meanwhile turn into the other.
        var kept = new HashSet<>(snapshots.ids());
        platforms.current().artifacts().forEach(unused::remove);
        builtIns.artifacts().forEach(unused::remove);
        machines.ids().stream()
                .flatMap(id -> machines.platformOf(id).stream())
                .forEach(platform -> platform.artifacts().forEach(unused::remove));
        kept.addAll(snapshots.ids());
        for (String id : kept) {
            if (unused.isEmpty()) {
                return;
            }
            try {
                snapshots.openDisk(id).manifest().platform().artifacts().forEach(unused::remove);
            } catch (FirepitException e) {
                // It may yet be repaired, and there is no telling what it needs.
                return;
            }
        }
        unused.forEach(artifacts::delete);
    }
}
