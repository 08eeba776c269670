package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import java.time.Instant;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A row of {@code checkpoints}. */
public record CheckpointRow(
        TenantId tenant,
        String id,
        String sandbox,
        String lineage,
        @Nullable String parent,
        String kind,
        String origin,
        Retention retention,
        @Nullable String name,
        Map<String, String> labels,
        String snapshot,
        SandboxSpec spec,
        Instant createdAt) {
    /** Decides when a checkpoint is deleted automatically. */
    public enum Retention {
        /** It outlives its sandbox. A rolling checkpoint from an earlier version is still replaced by newer ones. */
        INDEPENDENT,
        /** It is deleted with its sandbox. */
        WITH_SANDBOX,
        /** A user has marked it, so only a call that names it deletes it. */
        KEPT;

        String column() {
            return name().toLowerCase(Locale.ROOT);
        }

        /** A damaged value counts as kept, so that nothing deletes the checkpoint automatically. */
        static Retention ofColumn(String text) {
            return DamagedRows.readOrElse(() -> valueOf(text.toUpperCase(Locale.ROOT)), KEPT);
        }
    }
}
