package dev.firepit.sandbox;

import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.error.Undo;
import dev.firepit.host.Chore;
import dev.firepit.host.HostInfo;
import dev.firepit.host.Parallel;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import org.jboss.logging.Logger;

/** Start-up: brings back the sandboxes that {@link Parking} suspended, and no others. */
@Singleton
public final class Unparking {
    private static final Logger LOG = Logger.getLogger(Unparking.class);

    private final SandboxTable table;
    private final Transitions transitions;

    Unparking(SandboxTable table, Transitions transitions) {
        this.table = table;
        this.transitions = transitions;
    }

    /** One that fails, or has expired meanwhile, stays suspended. */
    public void run() {
        List<SandboxRow> parked = table.parked();
        if (!parked.isEmpty()) {
            LOG.infof("resuming %d sandboxes", parked.size());
        }
        Parallel.forEach(parked, HostInfo.cpus(), row -> {
            try {
                resume(row);
            } catch (RuntimeException e) {
                Chore.report("resuming sandbox " + row.id(), e);
            }
        });
    }

    private void resume(SandboxRow row) {
        var id = SandboxId.of(row);
        try (var undo = new Undo()) {
            undo.add(() -> table.setStatus(
                    row.id(), Statuses.suspended(requireNonNull(row.status().snapshot()))));
            if (row.expiresAt() != null && !row.expiresAt().isAfter(Instant.now())) {
                return;
            }
            transitions.resume(id, false);
            undo.dismiss();
        }
        if (SandboxState.PAUSED.wireName().equals(row.status().resumeAs())) {
            transitions.pause(id);
        }
    }
}
