package dev.firepit.sandbox;

import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Damaged;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.PausedByHost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Stopped;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import java.util.Locale;

/** A sandbox's state as users see it. {@link SandboxStatus} is the finer form that the server works with. */
public enum SandboxState {
    RUNNING,
    /** In memory, using no CPU. */
    PAUSED,
    /** Saved on the disk, with no memory, process or network. */
    SUSPENDED,
    /** Its VM ended while no server was watching, as when the host reboots. Its disk is kept. */
    STOPPED,
    /** Its VM ended by itself. Its disk is kept. */
    FAILED,
    /** Its host has dropped out of the fleet, with its memory and disk. */
    LOST;

    public String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }

    public boolean isInMemory() {
        return this == RUNNING || this == PAUSED;
    }

    /** A sandbox whose status is damaged is shown as failed. */
    public static SandboxState of(SandboxStatus status) {
        return switch (status) {
            case Running _ -> RUNNING;
            case Paused _, PausedByHost _ -> PAUSED;
            case Suspended _, Parked _ -> SUSPENDED;
            case Stopped _ -> STOPPED;
            case Failed _, Damaged _ -> FAILED;
            case Lost _ -> LOST;
        };
    }
}
