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
        SandboxSpec shape,
        Instant createdAt) {
    /** What may delete a checkpoint without naming it. */
    public enum Retention {
        /** It outlives its sandbox. A rolling one that an earlier version made still gives way to newer ones. */
        INDEPENDENT,
        /** It is deleted with its sandbox. */
        WITH_SANDBOX,
        /** A user has marked it, so only a call that names it deletes it. */
        KEPT;

        String column() {
            return name().toLowerCase(Locale.ROOT);
        }

        /** Nothing deletes one whose row is damaged, unless it is named. */
        static Retention ofColumn(String text) {
            return DamagedRows.readOrElse(() -> valueOf(text.toUpperCase(Locale.ROOT)), KEPT);
        }
    }
}
