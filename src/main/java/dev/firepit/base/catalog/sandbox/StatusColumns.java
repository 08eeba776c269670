package dev.firepit.base.catalog.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.sandbox.SandboxStatus.Damaged;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.PausedByHost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Stopped;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The columns of {@code sandboxes} that store a {@link SandboxStatus}. Hosts of different versions share them in a
 * fleet, so their values must not change.
 */
record StatusColumns(
        String state,
        @Nullable String machine,
        @Nullable String snapshot,
        @Nullable String failure,
        @Nullable String notice,
        @Nullable String resumeAs) {
    private static final String RUNNING = "running";
    private static final String PAUSED = "paused";
    private static final String SUSPENDED = "suspended";
    private static final String STOPPED = "stopped";
    private static final String FAILED = "failed";
    private static final String LOST = "lost";

    /** SQL conditions that select the rows of one status. */
    static final String IS_LOST = "state = 'lost'";

    static final String IS_PAUSED_BY_HOST = "machine IS NOT NULL AND state = 'paused' AND notice IS NOT NULL";
    static final String IS_PARKED = "resume_as IS NOT NULL";

    /** SQL assignments that wrap a row's status in {@link Lost}, and unwrap it again. */
    static final String SET_LOST = "lost_as = state, state = 'lost'";

    static final String UNSET_LOST = "state = lost_as, lost_as = NULL";

    static StatusColumns of(SandboxStatus status) {
        String state = switch (status) {
            case Running _ -> RUNNING;
            case Paused _, PausedByHost _ -> PAUSED;
            case Suspended _, Parked _ -> SUSPENDED;
            case Stopped _ -> STOPPED;
            case Failed _ -> FAILED;
            case Lost _, Damaged _ -> throw new IllegalArgumentException("no transition leads to " + status);
        };
        String resumeAs = status instanceof Parked parked ? (parked.wasPaused() ? PAUSED : RUNNING) : null;
        return new StatusColumns(
                state, status.machine(), status.snapshot(), status.failure(), status.notice(), resumeAs);
    }

    static SandboxStatus read(ResultSet row) throws SQLException {
        String state = row.getString("state");
        boolean lost = state.equals(LOST);
        var columns = new StatusColumns(
                lost ? requireNonNullElse(row.getString("lost_as"), "") : state,
                row.getString("machine"),
                row.getString("snapshot"),
                row.getString("failure"),
                row.getString("notice"),
                row.getString("resume_as"));
        return lost ? new Lost(columns.toStatus()) : columns.toStatus();
    }

    private SandboxStatus toStatus() {
        if (state.equals(SUSPENDED) && snapshot != null) {
            return resumeAs == null ? new Suspended(snapshot) : new Parked(snapshot, resumeAs.equals(PAUSED));
        }
        if (machine == null) {
            return new Damaged(null, snapshot);
        }
        return switch (state) {
            case RUNNING -> new Running(machine, notice);
            // The stored format has no other mark of a pause by the host than its notice.
            case PAUSED -> notice == null ? new Paused(machine) : new PausedByHost(machine, notice);
            case STOPPED -> new Stopped(machine);
            case FAILED -> new Failed(machine, failure);
            default -> new Damaged(machine, snapshot);
        };
    }
}
