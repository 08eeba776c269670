package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
import jakarta.inject.Singleton;

/** Keeps a checkpoint's snapshot on the disk while an operation reads it. */
@Singleton
public final class CheckpointPins {
    /** A checkpoint whose snapshot stays on the disk until this is closed, even if the checkpoint is deleted. */
    public record Pinned(CheckpointRow row, Pin pin) implements AutoCloseable {
        /** The defaults that commands had in the checkpoint's sandbox, including that sandbox's own variables. */
        public CommandDefaults defaults() {
            return CommandDefaults.ofColumn(row.spec().defaults())
                    .withEnv(row.spec().env());
        }

        public StartCommand startCommand() {
            return StartCommand.ofSandboxColumn(row.spec().defaults());
        }

        @Override
        public void close() {
            pin.close();
        }
    }

    private final CheckpointTable table;
    private final SnapshotPins pins;

    CheckpointPins(CheckpointTable table, SnapshotPins pins) {
        this.table = table;
        this.pins = pins;
    }

    public Pinned pin(TenantId tenant, String id) {
        Pin pin = pins.pin(row(tenant, id).snapshot());
        try {
            // Read it again, since it may have been deleted before the pin took hold.
            return new Pinned(row(tenant, id), pin);
        } catch (RuntimeException e) {
            pin.close();
            throw e;
        }
    }

    /** Pins the checkpoint with that id, or else the lineage's newest checkpoint with that name. */
    public Pinned pin(TenantId tenant, String idOrName, String lineage) {
        return pin(
                tenant,
                table.find(tenant, idOrName)
                        .or(() -> table.newestNamed(tenant, lineage, idOrName))
                        .map(CheckpointRow::id)
                        .orElse(idOrName));
    }

    private CheckpointRow row(TenantId tenant, String id) {
        return table.find(tenant, id).orElseThrow(() -> Checkpoint.notFound(id));
    }
}
