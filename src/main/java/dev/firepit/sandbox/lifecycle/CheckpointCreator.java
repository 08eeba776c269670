package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoint.Kind;
import dev.firepit.sandbox.Checkpoint.Origin;
import dev.firepit.sandbox.Labels;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Captures a sandbox and commits the snapshot as its newest checkpoint. */
@Singleton
public final class CheckpointCreator {
    private final CheckpointTable table;
    private final LiveSandboxes live;
    private final SandboxCapturer capturer;
    private final QuotaService quotas;
    private final Catalog catalog;
    private final StoredSnapshotTable stored;
    private final Clock clock;

    CheckpointCreator(
            CheckpointTable table,
            LiveSandboxes live,
            SandboxCapturer capturer,
            QuotaService quotas,
            Catalog catalog,
            StoredSnapshotTable stored,
            Clock clock) {
        this.table = table;
        this.live = live;
        this.capturer = capturer;
        this.quotas = quotas;
        this.catalog = catalog;
        this.stored = stored;
        this.clock = clock;
    }

    /**
     * Returns once the checkpoint would survive a loss of power. The sandbox stays in its state. The labels are added
     * to those that the checkpoint inherits from it.
     */
    public Checkpoint create(
            SandboxId id, Kind kind, Origin origin, @Nullable String name, Map<String, String> labels) {
        try (var _ = live.lock(id);
                var pins = new Undo()) {
            // Check under the lock, or all queued calls would pass before the first one had stored anything.
            quotas.requireStorageSpace(id.tenant());
            // Read the row before the capture, so that the commit fails if another host takes the sandbox meanwhile.
            SandboxRow sandbox = live.current(id);
            Pin pin = pins.add(
                    kind == Kind.FULL ? capturer.full(id, "take a full checkpoint of", true) : capturer.disk(id, true),
                    Pin::close);
            var row = new CheckpointRow(
                    id.tenant(),
                    Ids.next(),
                    id.value(),
                    sandbox.ancestry().lineage(),
                    sandbox.ancestry().checkpoint(),
                    // A sandbox may have been suspended without its memory.
                    (pin.open().hasMemory() ? Kind.FULL : Kind.DISK).wireName(),
                    origin.wireName(),
                    origin == Origin.REQUEST ? Retention.INDEPENDENT : Retention.WITH_SANDBOX,
                    name,
                    Labels.inherit(sandbox.labels(), labels),
                    pin.id(),
                    sandbox.spec(),
                    clock.instant());
            if (catalog.isShared() && sandbox.status().snapshot() == null) {
                // Announce the snapshot now, so that a create which follows at once is placed on this host.
                Snapshot snapshot = pin.open();
                stored.announce(pin.id(), id.tenant(), snapshot.compatibility(), snapshot.cpuFeatures());
            }
            table.append(row, sandbox);
            RequestContext.recordCreated(row.id());
            return Checkpoint.of(row, null);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }
}
