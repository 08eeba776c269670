package dev.firepit.sandbox.checkpoint;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.CheckpointCreator;
import dev.firepit.sandbox.lifecycle.CheckpointPins;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes, finds and deletes checkpoints. */
@Singleton
public final class CheckpointService {
    /** The conditions of a listing. */
    public record Filter(
            Optional<String> sandbox, Optional<String> lineage, Optional<String> name, Map<String, String> labels) {}

    private final CheckpointTable table;
    private final LiveSandboxes live;
    private final CheckpointCreator creator;
    private final CheckpointPins checkpointPins;
    private final SnapshotPins snapshotPins;
    private final SnapshotStore snapshots;
    private final Catalog catalog;
    private final StoredSnapshotTable stored;

    CheckpointService(
            CheckpointTable table,
            LiveSandboxes live,
            CheckpointCreator creator,
            CheckpointPins checkpointPins,
            SnapshotPins snapshotPins,
            SnapshotStore snapshots,
            Catalog catalog,
            StoredSnapshotTable stored) {
        this.table = table;
        this.live = live;
        this.creator = creator;
        this.checkpointPins = checkpointPins;
        this.snapshotPins = snapshotPins;
        this.snapshots = snapshots;
        this.catalog = catalog;
        this.stored = stored;
    }

    /** Takes a checkpoint that a user asked for. See {@link CheckpointCreator#create}. */
    public Checkpoint take(SandboxId id, Kind kind, @Nullable String name, Map<String, String> labels) {
        RequestLimits.checkName(name);
        RequestLimits.checkLabels(labels);
        return creator.create(id, kind, Origin.REQUEST, name, labels);
    }

    public Checkpoint get(TenantId tenant, String id) {
        return withSizes(List.of(table.find(tenant, id).orElseThrow(() -> Checkpoint.notFound(id))))
                .getFirst();
    }

    /** The id of this checkpoint, or else of the newest that has this name. */
    public Optional<String> resolve(TenantId tenant, String idOrName) {
        return table.find(tenant, idOrName)
                .or(() -> table.newestNamed(tenant, idOrName))
                .map(CheckpointRow::id);
    }

    /** The id of the checkpoint with that id, or that name in the lineage, if it has these labels. */
    public Optional<String> resolveLabelled(
            TenantId tenant, String lineage, String idOrName, Map<String, String> labels) {
        return table.find(tenant, idOrName)
                .or(() -> table.newestNamed(tenant, lineage, idOrName))
                .filter(row -> row.labels().entrySet().containsAll(labels.entrySet()))
                .map(CheckpointRow::id);
    }

    public Page<Checkpoint> list(TenantId tenant, Filter filter, Optional<String> cursor, int limit) {
        RequestLimits.checkLabels(filter.labels);
        var columns = new CheckpointTable.Filter(filter.sandbox, filter.lineage, filter.name, filter.labels);
        Page<CheckpointRow> page = Page.fetch(
                cursor, limit, (after, count) -> table.list(tenant, columns, after, count), CheckpointRow::id);
        return new Page<>(withSizes(page.items()), page.next());
    }

    private List<Checkpoint> withSizes(List<CheckpointRow> rows) {
        List<String> ids = rows.stream().map(CheckpointRow::snapshot).toList();
        Map<String, Long> own = snapshotPins.withDeletionBlocked(() -> snapshots.exclusiveBytes(ids));
        return rows.stream()
                .map(row -> Checkpoint.of(row, own.get(row.snapshot())))
                .toList();
    }

    /** From now on, neither its sandbox's deletion nor newer rolling checkpoints delete it. */
    public Checkpoint keep(TenantId tenant, String id) {
        table.keep(tenant, id);
        return get(tenant, id);
    }

    public void delete(TenantId tenant, String id) {
        try (var _ = checkpointPins.pin(tenant, id)) {
            table.delete(tenant, id);
        }
    }

    /** Deletes the oldest of a sandbox's rolling checkpoints beyond its policy's number. Kept ones don't count. */
    public void trimRolling(SandboxId id) {
        SandboxRow sandbox = live.row(id);
        LifecyclePolicy policy = LifecyclePolicy.ofColumn(sandbox.policy());
        if (policy.checkpointEverySeconds() == null) {
            // Rolling was turned off during the last checkpoint, so the policy's number is only the default.
            return;
        }
        List<CheckpointRow> rolling = table.ofOrigin(id.tenant(), id.value(), Origin.ROLLING.wireName());
        var excess = new ArrayList<>(rolling.stream()
                .filter(row -> row.retention() != Retention.KEPT)
                .skip(policy.checkpointsKept())
                .toList());
        if (catalog.isShared()) {
            excess.removeAll(neededForRecovery(rolling));
        }
        for (CheckpointRow row : excess) {
            try (var _ = snapshotPins.pin(row.snapshot())) {
                table.deleteUnderPolicy(row.id(), sandbox);
            }
        }
    }

    /**
     * The newest checkpoint that is in the bucket, and the one after it, which is being uploaded. They are kept so that
     * a slow or unreachable bucket never leaves the sandbox without a stored checkpoint.
     */
    private List<CheckpointRow> neededForRecovery(List<CheckpointRow> newestFirst) {
        Set<String> inBucket = stored.storedAmong(
                newestFirst.stream().map(CheckpointRow::snapshot).toList());
        int unstored = (int) newestFirst.stream()
                .takeWhile(row -> !inBucket.contains(row.snapshot()))
                .count();
        return newestFirst.subList(Math.max(0, unstored - 1), Math.min(newestFirst.size(), unstored + 1));
    }
}
