package dev.firepit.bucket;

import static dev.firepit.error.ErrorCode.BAD_SETTING;
import static dev.firepit.error.ErrorCode.BUCKET_UNAVAILABLE;

import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.host.Chore;
import dev.firepit.host.Lease;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.telemetry.Meters;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Keeps a fleet's snapshots in its bucket. A single host never starts it. */
@Singleton
public final class Storage implements AutoCloseable {
    private static final int SENDERS = 3;

    private final Snapshots snapshots;
    private final BucketClient client;
    private final BucketMark mark;
    private final Sender sender;
    private final Fetcher fetcher;
    private final Arrivals arrivals;
    private final Shipper shipper;
    private final Copies copies;
    private final Collector collector;
    private final Lease lease;
    private final Meters meters;
    private final Undo stopping = new Undo();
    private volatile boolean closed;

    Storage(
            Snapshots snapshots,
            BucketClient client,
            BucketMark mark,
            Sender sender,
            Fetcher fetcher,
            Arrivals arrivals,
            Shipper shipper,
            Copies copies,
            Collector collector,
            Lease lease,
            Meters meters) {
        this.snapshots = snapshots;
        this.client = client;
        this.mark = mark;
        this.sender = sender;
        this.fetcher = fetcher;
        this.arrivals = arrivals;
        this.shipper = shipper;
        this.copies = copies;
        this.collector = collector;
        this.lease = lease;
        this.meters = meters;
    }

    /** Refuses settings that can't work, and sends nothing. */
    public static void check(Settings settings) {
        if (settings.optional(Setting.DATABASE_URL).isPresent()) {
            var _ = BucketUrl.of(settings, System.getenv());
        } else if (settings.optional(Setting.S3_URL).isPresent()) {
            throw new FirepitException(
                    BAD_SETTING,
                    "only a fleet uses %s; set %s too, or neither"
                            .formatted(Setting.S3_URL.variable(), Setting.DATABASE_URL.variable()));
        }
    }

    /** Refuses a bucket that isn't the fleet's or turns this host away. One that is merely away stops nothing. */
    public synchronized void start() {
        try {
            mark.check();
        } catch (FirepitException e) {
            if (e.code() != BUCKET_UNAVAILABLE) {
                throw e;
            }
            if (BucketClient.isMistake(e.getCause())) {
                throw new FirepitException(BAD_SETTING, e.getMessage(), e);
            }
            Chore.report("checking the bucket", e);
        }
        meters.sentToBucket(0);
        meters.fetchedFromBucket(0);
        snapshots.drawOn(fetcher);
        stopping.add(collector::stepDown);
        repeat("looking for snapshots to store", Duration.ofMillis(200), shipper::survey);
        for (int i = 0; i < SENDERS; i++) {
            repeat("storing snapshots", Duration.ofMillis(50), shipper::sendWaiting);
        }
        repeat("waiting for the bucket", Duration.ofSeconds(1), shipper::probe);
        repeat("tidying the copies of stored snapshots", Duration.ofSeconds(3), copies::tidy);
        repeat("making room among the copies of stored snapshots", Duration.ofMillis(500), copies::makeRoom);
        repeat("collecting the bucket", collector.grace().dividedBy(4), collector::collect);
    }

    private void repeat(String name, Duration pause, Runnable step) {
        Runnable guarded = () -> {
            try {
                if (lease.holds() && !closed) {
                    step.run();
                }
            } catch (FirepitException e) {
                if (!closed) {
                    throw e;
                }
            }
        };
        stopping.add(new Chore(name, pause, guarded), Chore::close);
    }

    /** Fails while the bucket is away. */
    public void requireBucket() {
        mark.check();
    }

    /** Returns once the snapshot is whole in the bucket, whichever host has it. */
    public void store(String snapshot, TenantId tenant) {
        if (!sender.send(snapshot, tenant, _ -> true)) {
            var _ = arrivals.await(snapshot);
        }
    }

    /** What hasn't been sent is sent after the next start. */
    @Override
    public synchronized void close() {
        closed = true;
        client.close();
        stopping.close();
    }
}
