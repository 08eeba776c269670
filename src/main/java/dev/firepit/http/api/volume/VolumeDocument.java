package dev.firepit.http.api.volume;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.volume.Volume;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A volume as the API shows it. */
@Schema(
        name = "Volume",
        requiredProperties = {"id", "name", "usedBytes", "readOnly", "createdAt"})
@RegisterForReflection
public record VolumeDocument(
        String id,
        String name,

        @Schema(description = "The most that it may use. Absent if it has no limit of its own.") @Nullable
        Integer sizeMib,

        long usedBytes,
        @Schema(description = "True for a snapshot.") boolean readOnly,

        @Schema(description = "The volume that it was copied from, which may be gone.") @Nullable
        String source,

        @Schema(description = "In a fleet, the host that has it, unless it is on the shared filesystem.") @Nullable
        String host,

        Instant createdAt) {
    static VolumeDocument of(Volume volume) {
        return new VolumeDocument(
                volume.id(),
                volume.name(),
                volume.sizeMib(),
                volume.usedBytes(),
                volume.readOnly(),
                volume.source(),
                Catalog.SINGLE_HOST_ID.equals(volume.host()) ? null : volume.host(),
                volume.createdAt());
    }
}
