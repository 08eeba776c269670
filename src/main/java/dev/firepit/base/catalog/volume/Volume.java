package dev.firepit.base.catalog.volume;

import dev.firepit.base.catalog.TenantId;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A row of the table {@code volumes}.
 *
 * @param host the id of the host whose store has the files, or null if they are in {@code volumes.dir}
 * @param readOnly whether it is a snapshot, to which nobody may write
 * @param source the name of the volume that it was copied from
 * @param lineage the id of the first of the volumes that it may share blocks with
 * @param revision rises with each batch of changes to its files
 */
public record Volume(
        String id,
        TenantId tenant,
        String name,
        @Nullable String host,
        @Nullable Integer sizeMib,
        boolean readOnly,
        @Nullable String source,
        String lineage,
        long usedBytes,
        long revision,
        Instant createdAt) {
    /** Whether every host of a fleet has its files. */
    public boolean isShared() {
        return host == null;
    }
}
