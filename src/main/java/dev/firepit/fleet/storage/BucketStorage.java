package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.concurrent.TriggeredJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Runs the background jobs that keep a fleet's snapshots in its bucket. A host in no fleet never starts them. */
@Singleton
public final class BucketStorage implements AutoCloseable {
    private static final int UPLOAD_THREADS = 3;
    private static final Duration IDLE_PAUSE = Duration.ofSeconds(3);

    private final SnapshotStore snapshots;
    private final BucketClient client;
    private final BucketMarker marker;
    private final SnapshotUploader uploader;
    private final SnapshotFetcher fetcher;
    private final UploadWaiter uploadWaiter;
    private final UploadScheduler scheduler;
    private final LocalSnapshotCache cache;
    private final GarbageCollector collector;
    private final Lease lease;
    private final Meters meters;
    private final ServerActivity activity;
    private final Undo stopping = new Undo();
    private volatile boolean closed;

    BucketStorage(
            SnapshotStore snapshots,
            BucketClient client,
            BucketMarker marker,
            SnapshotUploader uploader,
            SnapshotFetcher fetcher,
            UploadWaiter uploadWaiter,
            UploadScheduler scheduler,
            LocalSnapshotCache cache,
            GarbageCollector collector,
            Lease lease,
            Meters meters,
            ServerActivity activity) {
        this.activity = activity;
        this.snapshots = snapshots;
        this.client = client;
        this.marker = marker;
        this.uploader = uploader;
        this.fetcher = fetcher;
        this.uploadWaiter = uploadWaiter;
        this.scheduler = scheduler;
        this.cache = cache;
        this.collector = collector;
        this.lease = lease;
        this.meters = meters;
    }

    /** Validates the bucket's settings without making any request. */
    public static void check(Settings settings) {
        if (settings.server().databaseUrl().isPresent()) {
            var _ = BucketUrl.of(settings, System.getenv());
        } else if (settings.s3().url().isPresent()) {
            throw new FirepitException(
                    BAD_SETTING, "only a fleet uses FIREPIT_S3_URL; set FIREPIT_DATABASE_URL too, or neither");
        }
    }

    /**
     * Starts the background jobs. It fails if the bucket isn't this fleet's, or if this host has no credentials that
     * the bucket accepts, but not if the bucket is merely unreachable.
     */
    public synchronized void start() {
        try {
            marker.check();
        } catch (FirepitException e) {
            if (e.code() != BUCKET_UNAVAILABLE) {
                throw e;
            }
            if (BucketClient.isConfigurationError(e.getCause())) {
                throw new FirepitException(BAD_SETTING, e.getMessage(), e);
            }
            PeriodicJob.logFailure("checking the bucket", e);
        }
        meters.recordBucketUpload(0);
        meters.recordBucketDownload(0);
        snapshots.setSource(fetcher);
        stopping.add(collector::releaseLock);
        repeat("looking for snapshots to store", Duration.ofMillis(200), scheduler::scan);
        for (int i = 0; i < UPLOAD_THREADS; i++) {
            repeat("storing snapshots", Duration.ofMillis(50), scheduler::uploadQueued);
        }
        repeat("waiting for the bucket", Duration.ofSeconds(1), scheduler::probe);
        repeat("tidying the copies of stored snapshots", Duration.ofSeconds(3), cache::evictUnused);
        repeat("making room among the copies of stored snapshots", Duration.ofMillis(500), cache::makeRoom);
        repeat("collecting the bucket", collector.grace().dividedBy(4), collector::collect);
    }

    private void repeat(String name, Duration pause, Runnable step) {
        Runnable guarded = () -> {
            try {
                if (lease.isHeld() && !closed) {
                    step.run();
                }
            } catch (FirepitException e) {
                if (!closed) {
                    throw e;
                }
            }
        };
        stopping.add(
                activity.repeat(name, pause, Collections.max(List.of(pause, IDLE_PAUSE)), guarded),
                TriggeredJob::close);
    }

    /** Throws if the bucket is unreachable. */
    public void requireBucket() {
        marker.check();
    }

    /**
     * Returns once the whole snapshot is in the bucket. If another host has the snapshot, this waits for its upload.
     */
    public void store(String snapshot, TenantId tenant) {
        if (!uploader.upload(snapshot, tenant, _ -> true)) {
            var _ = uploadWaiter.await(snapshot);
        }
    }

    /** Stops the background jobs. Snapshots that haven't been uploaded are uploaded after the next start. */
    @Override
    public synchronized void close() {
        closed = true;
        client.close();
        stopping.close();
    }
}
