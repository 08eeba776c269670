package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Waits for another host to upload a snapshot, and fails as soon as that can no longer be expected. */
@Singleton
final class UploadWaiter {
    private static final Duration ANNOUNCE_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration UPLOAD_TIMEOUT = Duration.ofMinutes(2);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
    private static final int POLLS_PER_PROBE = 20;

    private final Catalog catalog;
    private final StoredSnapshotTable table;
    private final HostTable hosts;
    private final BucketMarker marker;

    UploadWaiter(Catalog catalog, StoredSnapshotTable table, HostTable hosts, BucketMarker marker) {
        this.catalog = catalog;
        this.table = table;
        this.hosts = hosts;
        this.marker = marker;
    }

    /** Returns the snapshot's row once its {@code contents} is set. */
    StoredSnapshotTable.Row await(String id) {
        long began = System.nanoTime();
        for (int polls = 1; ; polls++) {
            Optional<StoredSnapshotTable.Row> row = table.find(id);
            if (row.isPresent() && row.get().contents() != null) {
                return row.get();
            }
            var waited = Duration.ofNanos(System.nanoTime() - began);
            row.ifPresentOrElse(sent -> requireUploadInProgress(sent, waited), () -> requireExpected(id, waited));
            if (polls % POLLS_PER_PROBE == 0) {
                // If this host can't reach the bucket, the uploading host probably can't either, so fail early.
                marker.check();
            }
            try {
                Thread.sleep(POLL_INTERVAL);
            } catch (InterruptedException e) {
                throw FirepitException.interrupted(e);
            }
        }
    }

    private void requireExpected(String id, Duration waited) {
        List<StoredSnapshotTable.Referenced> named = table.referencedAmong(List.of(id));
        if (named.isEmpty()) {
            throw deleted(id);
        }
        if (named.getFirst().onlyCached() || waited.compareTo(ANNOUNCE_TIMEOUT) > 0) {
            throw new FirepitException(
                    BUCKET_UNAVAILABLE,
                    "snapshot %s is neither on this host nor in the bucket; try again once the host that made it is back"
                            .formatted(id));
        }
    }

    private void requireUploadInProgress(StoredSnapshotTable.Row row, Duration waited) {
        if (row.host().equals(catalog.host())) {
            throw new FirepitException(
                    SNAPSHOT_DAMAGED,
                    "snapshot %s went missing from this host before it reached the bucket; use another"
                            .formatted(row.id()));
        }
        Optional<HostRow> uploadingHost = hosts.find(row.host());
        String name = uploadingHost.map(host -> host.facts().name()).orElse(row.host());
        String state = uploadingHost.map(HostRow::state).orElse(HostRow.LOST);
        if (!state.equals(HostRow.READY)) {
            throw new FirepitException(
                    BUCKET_UNAVAILABLE,
                    "snapshot %s hasn't reached the bucket, and the host %s, which has it, is %s; bring that back, or use another"
                            .formatted(row.id(), name, state));
        }
        if (waited.compareTo(UPLOAD_TIMEOUT) > 0) {
            throw new FirepitException(
                    BUCKET_UNAVAILABLE,
                    "the host %s is still sending snapshot %s to the bucket; try again, or see that host's log"
                            .formatted(name, row.id()));
        }
    }

    static FirepitException deleted(String id) {
        return new FirepitException(SNAPSHOT_DAMAGED, "snapshot %s has been deleted; use another".formatted(id));
    }
}
