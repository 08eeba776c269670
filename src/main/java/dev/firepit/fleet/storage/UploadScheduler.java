package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicReference;

/** Finds the local snapshots that are missing from the bucket, and uploads them, oldest first. */
@Singleton
final class UploadScheduler {
    /**
     * How often settled snapshots are checked again. One may since have been found damaged in the bucket, or have
     * changed from a cached build step into a template.
     */
    private static final Duration FULL_SCAN_INTERVAL = Duration.ofSeconds(3);

    private static final Duration OUTAGE_RETRY_DELAY = Duration.ofSeconds(1);
    private static final Duration FAULT_RETRY_DELAY = Duration.ofMinutes(1);

    private record Waiting(TenantId tenant, long notBefore) {}

    private final SnapshotStore snapshots;
    private final StoredSnapshotTable table;
    private final SnapshotUploader uploader;
    private final BucketMarker marker;
    private final ConcurrentSkipListMap<String, Waiting> queue = new ConcurrentSkipListMap<>();
    private final Set<String> inProgress = ConcurrentHashMap.newKeySet();

    /** The snapshots that needed no upload at the last scan. Only the scanning thread uses this and the next field. */
    private final Set<String> settled = new HashSet<>();

    private long lastFullScan = System.nanoTime();

    /** Set after a failure that every upload would meet, and cleared when the bucket answers again. */
    private volatile boolean halted;

    private final AtomicReference<String> lastOutage = new AtomicReference<>("");

    UploadScheduler(
            SnapshotStore snapshots, StoredSnapshotTable table, SnapshotUploader uploader, BucketMarker marker) {
        this.snapshots = snapshots;
        this.table = table;
        this.uploader = uploader;
        this.marker = marker;
    }

    /** Queues and announces new snapshots. This has its own thread, so that a long queue delays no announcement. */
    void scan() {
        if (System.nanoTime() - lastFullScan > FULL_SCAN_INTERVAL.toNanos()) {
            settled.clear();
            lastFullScan = System.nanoTime();
        }
        List<String> open = snapshots.ids().stream()
                .filter(id -> !settled.contains(id) && !queue.containsKey(id))
                .toList();
        for (var named : table.referencedAmong(open)) {
            if (named.needsUpload()) {
                queue.put(named.id(), new Waiting(named.tenant(), System.nanoTime()));
                announce(named);
            } else {
                settled.add(named.id());
            }
        }
    }

    private void announce(StoredSnapshotTable.Referenced named) {
        try {
            uploader.announce(snapshots.openLocal(named.id()), named.tenant());
        } catch (FirepitException e) {
            // The upload announces the snapshot again, and reports the error then.
        }
    }

    /** Uploads the queued snapshots. Several threads call this, so that one large snapshot doesn't delay the rest. */
    void uploadQueued() {
        for (String id : queue.keySet()) {
            if (!halted && inProgress.add(id)) {
                try {
                    Optional.ofNullable(queue.get(id))
                            .filter(waiting -> System.nanoTime() - waiting.notBefore() >= 0)
                            .ifPresent(waiting -> upload(id, waiting.tenant()));
                } finally {
                    inProgress.remove(id);
                }
            }
        }
    }

    private void upload(String id, TenantId tenant) {
        try {
            var _ = uploader.isReferenced(id) && uploader.upload(id, tenant, uploader::isReferenced);
            queue.remove(id);
            lastOutage.set("");
        } catch (RuntimeException | Error e) {
            boolean outage = e instanceof FirepitException failure
                    && (failure.retryAfter().isPresent() || failure.code() == BAD_SETTING);
            queue.put(
                    id,
                    new Waiting(
                            tenant, System.nanoTime() + (outage ? OUTAGE_RETRY_DELAY : FAULT_RETRY_DELAY).toNanos()));
            if (!outage) {
                PeriodicJob.logFailure("sending snapshot " + id, e);
                return;
            }
            halted = true;
            // A bucket that answers the probe but rejects uploads fails the same way every second, so log that once.
            if (!e.toString().equals(lastOutage.getAndSet(e.toString()))) {
                PeriodicJob.logFailure("storing snapshots", e);
            }
        }
    }

    /** Checks whether an outage is over by fetching one small object, which is cheaper than retrying each upload. */
    void probe() {
        if (halted) {
            marker.check();
            halted = false;
        }
    }
}
