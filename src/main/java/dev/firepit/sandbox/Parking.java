package dev.firepit.sandbox;

import static dev.firepit.error.ErrorCode.HOST_FAULT;
import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.host.Chore;
import dev.firepit.host.HostInfo;
import dev.firepit.host.Parallel;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jboss.logging.Logger;

/** Carries sandboxes over a shutdown of the host: suspends those in memory, and brings just those back afterwards. */
@Singleton
public final class Parking {
    private static final Logger LOG = Logger.getLogger(Parking.class);

    private final SandboxTable table;
    private final Transitions transitions;

    Parking(SandboxTable table, Transitions transitions) {
        this.table = table;
        this.transitions = transitions;
    }

    /** Tries every sandbox, and only then throws if any failed. */
    public void parkAll() {
        List<SandboxRow> awake = table.withMachine().stream()
                .filter(row -> List.of(SandboxState.RUNNING, SandboxState.PAUSED)
                        .contains(SandboxState.of(row.status().state())))
                .toList();
        long failed = forEach(awake, "suspending", row -> transitions.suspend(new SandboxId(row.id()), true, true));
        LOG.infof("suspended %d of %d sandboxes until the next start", awake.size() - failed, awake.size());
        if (failed > 0) {
            throw new FirepitException(
                    HOST_FAULT,
                    "%d sandboxes couldn't be suspended; if their VMs end now, only their disks are kept"
                            .formatted(failed));
        }
    }

    /** One that fails, or has expired meanwhile, stays suspended. */
    public void resumeAll() {
        List<SandboxRow> parked = table.parked();
        if (!parked.isEmpty()) {
            LOG.infof("resuming %d sandboxes", parked.size());
            forEach(parked, "resuming", this::resume);
        }
    }

    private void resume(SandboxRow row) {
        var id = new SandboxId(row.id());
        try (var undo = new Undo()) {
            undo.add(() -> table.setStatus(
                    row.id(), Statuses.suspended(requireNonNull(row.status().snapshot()), null)));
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

    /** Returns how many failed. */
    private static long forEach(List<SandboxRow> rows, String doing, Consumer<SandboxRow> step) {
        var failed = new AtomicLong();
        Parallel.forEach(rows, HostInfo.cpus(), row -> {
            try {
                step.accept(row);
            } catch (RuntimeException e) {
                failed.incrementAndGet();
                Chore.report(doing + " sandbox " + row.id(), e);
            }
        });
        return failed.get();
    }
}
