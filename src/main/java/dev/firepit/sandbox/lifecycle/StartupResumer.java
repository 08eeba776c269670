package dev.firepit.sandbox.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Parallel;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.upkeep.ExpiryEnforcer;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.jboss.logging.Logger;

/** Brings back the sandboxes that {@link ShutdownSuspender} or {@link SandboxHandover} suspended, and no others. */
@Singleton
public final class StartupResumer {
    private static final Logger LOG = Logger.getLogger(StartupResumer.class);

    private final SandboxTable table;
    private final SandboxUpdates updates;
    private final LifecycleService lifecycle;
    private final LiveSandboxes live;
    private final Catalog catalog;

    StartupResumer(
            SandboxTable table,
            SandboxUpdates updates,
            LifecycleService lifecycle,
            LiveSandboxes live,
            Catalog catalog) {
        this.updates = updates;
        this.catalog = catalog;
        this.live = live;
        this.table = table;
        this.lifecycle = lifecycle;
    }

    /** One that fails, or has expired meanwhile, stays suspended. */
    public void run() {
        List<SandboxRow> parked = table.parked();
        if (!parked.isEmpty() && !catalog.isShared()) {
            LOG.infof("resuming %d sandboxes", parked.size());
        }
        Parallel.forEach(parked, HostInfo.cpus(), row -> {
            try {
                resume(SandboxId.of(row));
            } catch (RuntimeException e) {
                if (!mayPass(e)) {
                    PeriodicJob.report("resuming sandbox " + row.id(), e);
                }
            }
        });
    }

    /** Does nothing unless it is parked. */
    public void resume(SandboxId id) {
        try (var _ = live.turn(id)) {
            SandboxRow row = live.row(id);
            if (row.status().resumeAs() == null || SandboxState.of(row.status().state()) != SandboxState.SUSPENDED) {
                return;
            }
            var forGood = Statuses.suspended(requireNonNull(row.status().snapshot()));
            if (ExpiryEnforcer.hasExpired(row)
                    && updates.setStatusIf(
                            row,
                            forGood,
                            now -> Optional.of(now)
                                    .filter(ExpiryEnforcer::hasExpired)
                                    .map(Options::of))) {
                return;
            }
            try {
                lifecycle.resume(id, false);
            } catch (RuntimeException e) {
                if (!mayPass(e)) {
                    table.setStatus(row, forGood);
                }
                throw e;
            }
            if (SandboxState.PAUSED.wireName().equals(row.status().resumeAs())) {
                lifecycle.pause(id);
            }
        }
    }

    /** A fleet tries again. */
    private boolean mayPass(RuntimeException failure) {
        return catalog.isShared()
                && failure instanceof FirepitException known
                && known.retryAfter().isPresent();
    }
}
