package dev.firepit.fleet.storage;

import dev.firepit.base.catalog.fleet.ChunkTable;
import dev.firepit.base.catalog.fleet.LockTable;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.Undo;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;

/**
 * Deletes unreferenced snapshots and chunks from the bucket. One host does this for the whole fleet. Each stage waits
 * for one lease period: a snapshot may still have readers, and a request for an object may still be in flight.
 */
@Singleton
final class GarbageCollector {
    private static final String LOCK = "collecting the bucket";

    private static final int MAX_BATCHES = 1000;

    private final Settings settings;
    private final LockTable locks;
    private final StoredSnapshotTable stored;
    private final ChunkTable chunks;
    private final ChunkObjects objects;
    private final BucketMarker marker;

    GarbageCollector(
            Settings settings,
            LockTable locks,
            StoredSnapshotTable stored,
            ChunkTable chunks,
            ChunkObjects objects,
            BucketMarker marker) {
        this.settings = settings;
        this.locks = locks;
        this.stored = stored;
        this.chunks = chunks;
        this.objects = objects;
        this.marker = marker;
    }

    Duration grace() {
        return settings.fleet().lease();
    }

    /** Runs one round. This host keeps the lock between rounds, but releases it on failure so that another can try. */
    void collect() {
        if (!locks.tryAcquire(LOCK)) {
            return;
        }
        try (var undo = new Undo()) {
            undo.add(this::releaseLock);
            stored.markRepaired();
            stored.deleteUnreferenced(grace());
            deleteDiscarded();
            chunks.tenantsToSweep().forEach(chunks::sweep);
            undo.dismiss();
        }
    }

    private void deleteDiscarded() {
        for (int batches = 0; batches < MAX_BATCHES; batches++) {
            List<ChunkTable.Row> discarded = chunks.discarded(grace(), BucketClient.MAX_DELETES);
            if (discarded.isEmpty()) {
                return;
            }
            marker.require();
            objects.delete(discarded);
            chunks.deleteDiscarded(discarded);
        }
    }

    void releaseLock() {
        locks.release(LOCK);
    }
}
