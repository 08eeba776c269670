package dev.firepit.sandbox.checkpoint;

import static dev.firepit.base.error.ErrorCode.CHECKPOINT_NOT_FOUND;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.Labels;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Timestamps;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.lifecycle.SandboxCapturer;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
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
    /** A checkpoint whose snapshot stays on the disk until this is closed, even if the checkpoint is deleted. */
    public record Pinned(CheckpointRow row, Pin pin) implements AutoCloseable {
        /** What commands got in its sandbox, with that sandbox's own variables. */
        public CommandDefaults defaults() {
            return CommandDefaults.ofColumn(row.shape().defaults())
                    .withEnv(row.shape().env());
        }

        @Override
        public void close() {
            pin.close();
        }
    }

    /** What a listing is narrowed to. */
    public record Filter(
            Optional<String> sandbox, Optional<String> lineage, Optional<String> name, Map<String, String> labels) {}

    private final CheckpointTable table;
    private final LiveSandboxes live;
    private final SandboxCapturer captures;
    private final SnapshotPins keeper;
    private final SnapshotStore snapshots;
    private final QuotaService quotas;
    private final Catalog catalog;
    private final StoredSnapshotTable stored;

    CheckpointService(
            CheckpointTable table,
            LiveSandboxes live,
            SandboxCapturer captures,
            SnapshotPins keeper,
            SnapshotStore snapshots,
            QuotaService quotas,
            Catalog catalog,
            StoredSnapshotTable stored) {
        this.stored = stored;
        this.catalog = catalog;
        this.table = table;
        this.live = live;
        this.captures = captures;
        this.keeper = keeper;
        this.snapshots = snapshots;
        this.quotas = quotas;
    }

    /**
     * Returns once the checkpoint would survive a loss of power. The sandbox goes on as it was. The labels are added to
     * those that the checkpoint inherits from it.
     */
    public Checkpoint take(SandboxId id, Kind kind, @Nullable String name, Map<String, String> labels) {
        RequestLimits.checkName(name);
        RequestLimits.checkLabels(labels);
        return take(id, kind, Origin.REQUEST, name, labels);
    }

    public Checkpoint take(SandboxId id, Kind kind, Origin origin, @Nullable String name, Map<String, String> labels) {
        try (var _ = live.turn(id);
                var pins = new Undo()) {
            // Under the lock, or every call that queued for it would have passed before the first one stored anything.
            quotas.requireRoom(id.tenant());
            // Before the capture, whose commit must fail if another host takes the sandbox meanwhile.
            SandboxRow sandbox = live.current(id);
            Pin pin = pins.add(
                    kind == Kind.FULL ? captures.full(id, "take a full checkpoint of", true) : captures.disk(id, true),
                    Pin::close);
            var row = new CheckpointRow(
                    id.tenant(),
                    Ids.next(),
                    id.value(),
                    sandbox.descent().lineage(),
                    sandbox.descent().checkpoint(),
                    // A sandbox may have been suspended without its memory.
                    (pin.open().hasMemory() ? Kind.FULL : Kind.DISK).wireName(),
                    origin.wireName(),
                    origin == Origin.REQUEST ? Retention.INDEPENDENT : Retention.WITH_SANDBOX,
                    name,
                    Labels.inherit(sandbox.labels(), labels),
                    pin.id(),
                    sandbox.shape(),
                    Timestamps.now());
            if (catalog.isShared() && sandbox.status().snapshot() == null) {
                // So that a create which follows at once is placed here.
                stored.announce(pin.id(), id.tenant(), pin.open().compatibility());
            }
            table.append(row, sandbox);
            RequestContext.noteMade(row.id());
            return Checkpoint.of(row, null);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    public Checkpoint get(TenantId tenant, String id) {
        return measure(List.of(row(tenant, id))).getFirst();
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
        return new Page<>(measure(page.items()), page.next());
    }

    private List<Checkpoint> measure(List<CheckpointRow> rows) {
        List<String> ids = rows.stream().map(CheckpointRow::snapshot).toList();
        Map<String, Long> own = keeper.whileNoneIsDeleted(() -> snapshots.ownBytes(ids));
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
        try (var _ = pin(tenant, id)) {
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
            excess.removeAll(lifelines(rolling));
        }
        for (CheckpointRow row : excess) {
            try (var _ = keeper.pin(row.snapshot())) {
                table.deleteUnderPolicy(row.id(), sandbox);
            }
        }
    }

    /** The newest that is stored, and the next, which is on its way: a slow or absent bucket mustn't leave none. */
    private List<CheckpointRow> lifelines(List<CheckpointRow> newestFirst) {
        Set<String> safe = stored.storedAmong(
                newestFirst.stream().map(CheckpointRow::snapshot).toList());
        int unstored = (int) newestFirst.stream()
                .takeWhile(row -> !safe.contains(row.snapshot()))
                .count();
        return newestFirst.subList(Math.max(0, unstored - 1), Math.min(newestFirst.size(), unstored + 1));
    }

    public Pinned pin(TenantId tenant, String id) {
        Pin pin = keeper.pin(row(tenant, id).snapshot());
        try {
            // Again: it may have been deleted before the pin took hold.
            return new Pinned(row(tenant, id), pin);
        } catch (RuntimeException e) {
            pin.close();
            throw e;
        }
    }

    /** Takes an id, or a name: the newest checkpoint of the lineage that has it. */
    public Pinned pin(TenantId tenant, String idOrName, String lineage) {
        return pin(
                tenant,
                table.find(tenant, idOrName)
                        .or(() -> table.newestNamed(tenant, lineage, idOrName))
                        .map(CheckpointRow::id)
                        .orElse(idOrName));
    }

    private CheckpointRow row(TenantId tenant, String id) {
        return table.find(tenant, id)
                .orElseThrow(() -> new FirepitException(
                        CHECKPOINT_NOT_FOUND,
                        "there is no checkpoint '%s'; `%s` lists those that exist"
                                .formatted(id, Hint.command("checkpoint ls"))));
    }
}
