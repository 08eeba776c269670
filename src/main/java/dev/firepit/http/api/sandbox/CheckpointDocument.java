package dev.firepit.http.api.sandbox;

import dev.firepit.sandbox.Checkpoint;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A checkpoint as the API shows it. */
@Schema(
        name = "Checkpoint",
        requiredProperties = {
            "id",
            "sandbox",
            "lineage",
            "kind",
            "origin",
            "kept",
            "storage",
            "labels",
            "template",
            "cpus",
            "memoryMib",
            "diskMib",
            "createdAt"
        })
@RegisterForReflection
public record CheckpointDocument(
        String id,

        @Schema(description = "The sandbox that it was taken of, which may be gone.")
        String sandbox,

        String lineage,
        @Nullable String parent,
        @Schema(description = "full or disk.") String kind,

        @Schema(description = "request, rollback or rolling; expect more.")
        String origin,

        @Schema(
                description =
                        "Whether it stays until it is deleted. An automatic one goes with its sandbox unless it is marked as kept.")
        boolean kept,

        @Schema(description = DocumentAssembler.STORAGE) String storage,
        @Nullable String name,
        Map<String, String> labels,
        String template,
        int cpus,
        int memoryMib,
        int diskMib,
        Instant createdAt,

        @Schema(
                description =
                        "The bytes that it alone holds on the host that answers. Absent where that has no copy, and from the reply that creates it.")
        @Nullable
        Long ownBytes) {
    static CheckpointDocument of(Checkpoint checkpoint, String storage) {
        return new CheckpointDocument(
                checkpoint.id(),
                checkpoint.sandbox().value(),
                checkpoint.lineage(),
                checkpoint.parent(),
                checkpoint.kind().wireName(),
                checkpoint.origin().wireName(),
                checkpoint.kept(),
                storage,
                checkpoint.name(),
                checkpoint.labels(),
                checkpoint.template(),
                checkpoint.size().cpus(),
                checkpoint.size().memoryMib(),
                checkpoint.size().diskMib(),
                checkpoint.createdAt(),
                checkpoint.ownBytes());
    }
}
