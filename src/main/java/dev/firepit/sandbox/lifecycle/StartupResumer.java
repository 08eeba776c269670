package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.SandboxId;
import jakarta.inject.Singleton;
import java.util.List;
import org.jboss.logging.Logger;

/** Brings back the sandboxes that {@link ShutdownSuspender} or {@link SandboxHandover} suspended, and no others. */
@Singleton
public final class StartupResumer {
    private static final Logger LOG = Logger.getLogger(StartupResumer.class);

    private final SandboxTable table;
    private final SandboxStatusWriter statuses;
    private final LifecycleService lifecycle;
    private final LiveSandboxes live;
    private final Catalog catalog;
    private final ExpiryRules expiry;

    StartupResumer(
            SandboxTable table,
            SandboxStatusWriter statuses,
            LifecycleService lifecycle,
            LiveSandboxes live,
            Catalog catalog,
            ExpiryRules expiry) {
        this.table = table;
        this.statuses = statuses;
        this.lifecycle = lifecycle;
        this.live = live;
        this.catalog = catalog;
        this.expiry = expiry;
    }

    /** Resumes this host's parked sandboxes. One that can't be resumed, or has expired meanwhile, stays suspended. */
    public void run() {
        List<SandboxRow> parked = table.parked();
        if (!parked.isEmpty() && !catalog.isShared()) {
            LOG.infof("resuming %d sandboxes", parked.size());
        }
        Parallel.forEach(parked, HostInfo.cpus(), row -> {
            try {
                resume(SandboxId.of(row));
            } catch (RuntimeException e) {
                if (!willBeRetried(e)) {
                    PeriodicJob.logFailure("resuming sandbox " + row.id(), e);
                }
            }
        });
    }

    /** Does nothing unless the sandbox is parked. */
    public void resume(SandboxId id) {
        Cause.of(Cause.Type.RECOVERY).run(() -> resumeIfParked(id));
    }

    private void resumeIfParked(SandboxId id) {
        try (var _ = live.lock(id)) {
            SandboxRow row = live.row(id);
            if (!(row.status() instanceof Parked parked)) {
                return;
            }
            var keepSuspended = StatusChange.of(row, Transition.KEEP_SUSPENDED, new Suspended(parked.snapshot()));
            if (expiry.hasExpired(row) && statuses.commit(keepSuspended.onlyIf(expiry::hasExpired))) {
                return;
            }
            try {
                lifecycle.resume(id, false);
            } catch (RuntimeException e) {
                if (!willBeRetried(e)) {
                    statuses.commit(keepSuspended);
                }
                throw e;
            }
            if (parked.wasPaused()) {
                lifecycle.pause(id);
            }
        }
    }

    /** In a fleet, a sandbox stays parked after a temporary failure, and is tried again later. */
    private boolean willBeRetried(RuntimeException failure) {
        return catalog.isShared()
                && failure instanceof FirepitException known
                && known.retryAfter().isPresent();
    }
}
