package dev.firepit.catalog;

import java.time.Instant;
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
        @Nullable String name,
        Map<String, String> labels,
        String snapshot,
        Shape shape,
        Instant createdAt) {}
