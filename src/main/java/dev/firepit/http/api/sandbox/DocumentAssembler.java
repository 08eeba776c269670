package dev.firepit.http.api.sandbox;

import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.lifecycle.MountService;
import dev.firepit.sandbox.template.Template;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Describes sandboxes, checkpoints and templates together with where their snapshots are stored. A whole list takes one
 * query.
 */
@Singleton
public final class DocumentAssembler {
    public static final String STORAGE = "local (only on one host's disk) or stored (in the fleet's bucket).";

    private final StoredSnapshotTable snapshots;
    private final NetworkPolicyService egress;
    private final MountService mounts;

    DocumentAssembler(StoredSnapshotTable snapshots, NetworkPolicyService egress, MountService mounts) {
        this.mounts = mounts;
        this.snapshots = snapshots;
        this.egress = egress;
    }

    SandboxDocument of(Sandbox sandbox) {
        return ofSandboxes(List.of(sandbox)).getFirst();
    }

    CheckpointDocument of(Checkpoint checkpoint) {
        return ofCheckpoints(List.of(checkpoint)).getFirst();
    }

    List<SandboxDocument> ofSandboxes(List<Sandbox> sandboxes) {
        Set<String> stored = snapshots.storedAmong(sandboxes.stream()
                .map(Sandbox::snapshot)
                .filter(Objects::nonNull)
                .toList());
        Map<String, List<MountRow>> mounted = mounts.ofEach(sandboxes);
        return sandboxes.stream()
                .map(sandbox -> SandboxDocument.of(
                        sandbox,
                        egress.withoutRevoked(sandbox.id().tenant(), sandbox.network()),
                        sandbox.snapshot() == null ? null : storage(sandbox.snapshot(), stored),
                        mounted.get(sandbox.id().value())))
                .toList();
    }

    List<CheckpointDocument> ofCheckpoints(List<Checkpoint> checkpoints) {
        Set<String> stored = snapshots.storedAmong(
                checkpoints.stream().map(Checkpoint::snapshot).toList());
        return checkpoints.stream()
                .map(checkpoint -> CheckpointDocument.of(checkpoint, storage(checkpoint.snapshot(), stored)))
                .toList();
    }

    /** Null for a built-in template, which every host can make. */
    public @Nullable String storageOf(Template template) {
        return template.isBuiltIn() ? null : storage(template.disk(), snapshots.storedAmong(List.of(template.disk())));
    }

    private static String storage(String snapshot, Set<String> stored) {
        return stored.contains(snapshot) ? "stored" : "local";
    }
}
