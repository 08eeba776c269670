package dev.firepit.sandbox;

import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.Catalog;
import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.catalog.SandboxUpdates;
import dev.firepit.catalog.SandboxUpdates.Options;
import dev.firepit.error.FirepitException;
import dev.firepit.host.Chore;
import dev.firepit.host.HostInfo;
import dev.firepit.host.Parallel;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.jboss.logging.Logger;

/** Brings back the sandboxes that {@link Parking} or {@link Departures} suspended, and no others. */
@Singleton
public final class Unparking {
    private static final Logger LOG = Logger.getLogger(Unparking.class);

    private final SandboxTable table;
    private final SandboxUpdates updates;
    private final Transitions transitions;
    private final Residents residents;
    private final Catalog catalog;

    Unparking(
            SandboxTable table, SandboxUpdates updates, Transitions transitions, Residents residents, Catalog catalog) {
        this.updates = updates;
        this.catalog = catalog;
        this.residents = residents;
        this.table = table;
        this.transitions = transitions;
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
                    Chore.report("resuming sandbox " + row.id(), e);
                }
            }
        });
    }

    /** Does nothing unless it is parked. */
    public void resume(SandboxId id) {
        try (var _ = residents.turn(id)) {
            SandboxRow row = residents.row(id);
            if (row.status().resumeAs() == null || SandboxState.of(row.status().state()) != SandboxState.SUSPENDED) {
                return;
            }
            var forGood = Statuses.suspended(requireNonNull(row.status().snapshot()));
            if (Expiries.hasExpired(row)
                    && updates.setStatusIf(
                            row,
                            forGood,
                            now -> Optional.of(now).filter(Expiries::hasExpired).map(Options::of))) {
                return;
            }
            try {
                transitions.resume(id, false);
            } catch (RuntimeException e) {
                if (!mayPass(e)) {
                    table.setStatus(row, forGood);
                }
                throw e;
            }
            if (SandboxState.PAUSED.wireName().equals(row.status().resumeAs())) {
                transitions.pause(id);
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
