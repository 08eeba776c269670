package dev.firepit.sandbox.template;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.Set;

/** After start-up, deletes the kernels, drives and VMMs of earlier versions that no snapshot or VM refers to. */
@Singleton
public final class ArtifactSweeper {
    private final ArtifactStore artifacts;
    private final PlatformResolver platforms;
    private final BuiltInTemplates builtIns;
    private final SnapshotStore snapshots;
    private final MachineService machines;

    ArtifactSweeper(
            ArtifactStore artifacts,
            PlatformResolver platforms,
            BuiltInTemplates builtIns,
            SnapshotStore snapshots,
            MachineService machines) {
        this.artifacts = artifacts;
        this.platforms = platforms;
        this.builtIns = builtIns;
        this.snapshots = snapshots;
        this.machines = machines;
    }

    public void run() {
        artifacts.deleteDraft();
        Set<String> unused = artifacts.digests();
        // List the snapshots both before and after the machines, since a suspend or a resume can turn one into the
        // other.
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
                // The snapshot's artifacts are unknown and it may yet be repaired, so delete nothing.
                return;
            }
        }
        unused.forEach(artifacts::delete);
    }
}
