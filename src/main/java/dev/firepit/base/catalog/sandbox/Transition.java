package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.sandbox.SandboxStatus.Damaged;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.PausedByHost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Stopped;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;

/**
 * The table of a sandbox's state machine: each change of status, where it may begin, and where it leads. A sandbox is
 * created {@link Running}, and can be deleted in any status.
 *
 * <p>A fleet makes two further changes, to all of a host's sandboxes at once: {@link SandboxStatusWriter#markLost} and
 * {@link SandboxStatusWriter#unmarkLost}.
 */
public enum Transition {
    PAUSE,
    PAUSE_BY_HOST,
    UNPAUSE,
    SUSPEND,
    /** Suspends it for a shutdown of its host, or a move to another. */
    PARK,
    /** Leaves a parked sandbox suspended, because it has expired or can't be resumed. */
    KEEP_SUSPENDED,
    /** Turns the disk of an ended VM into a snapshot, which another host can take over. */
    SNAPSHOT_DISK,
    /** Gives it a new VM, from its snapshot or its disk. */
    START,
    /** Gives it a new VM from a checkpoint. */
    ROLL_BACK,
    /** Gives it another size, in the VM that it has or in a new one. */
    RESIZE,
    /** Records that a starting server didn't find its VM. */
    STOP,
    /** Records that its VM ended. It can be repeated, since a commit that reported an error may have taken effect. */
    FAIL;

    public boolean isAllowedFrom(SandboxStatus from) {
        return switch (this) {
            case PAUSE, PAUSE_BY_HOST -> from instanceof Running;
            case UNPAUSE -> from instanceof Paused || from instanceof PausedByHost;
            case SUSPEND, PARK, STOP -> from.isInMemory();
            case KEEP_SUSPENDED -> from instanceof Parked;
            case SNAPSHOT_DISK -> from instanceof Stopped || from instanceof Failed;
            case START -> !from.isInMemory() && !(from instanceof Damaged);
            case ROLL_BACK -> true;
            case RESIZE -> !(from instanceof Parked || from instanceof Lost || from instanceof Damaged);
            case FAIL -> from.machine() != null && !(from instanceof Lost);
        };
    }

    boolean leadsTo(SandboxStatus to) {
        return switch (this) {
            case PAUSE -> to instanceof Paused;
            case PAUSE_BY_HOST -> to instanceof PausedByHost;
            case UNPAUSE, START, ROLL_BACK, RESIZE -> to instanceof Running;
            case SUSPEND, KEEP_SUSPENDED, SNAPSHOT_DISK -> to instanceof Suspended;
            case PARK -> to instanceof Parked;
            case STOP -> to instanceof Stopped;
            case FAIL -> to instanceof Failed;
        };
    }
}
