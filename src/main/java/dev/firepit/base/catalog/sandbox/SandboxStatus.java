package dev.firepit.base.catalog.sandbox;

import org.jspecify.annotations.Nullable;

/**
 * A sandbox's state, with what it holds in that state: a machine's folder or a snapshot, never both. {@link Transition}
 * lists the changes that are allowed between them.
 */
public sealed interface SandboxStatus {
    /**
     * Its VM is running.
     *
     * @param notice what the user should know about how it started, such as that its processes are gone
     */
    record Running(String machine, @Nullable String notice) implements SandboxStatus {}

    /** Paused by a request or by its idle policy. */
    record Paused(String machine) implements SandboxStatus {}

    /**
     * Paused because the host or the tenant ran short of disk or memory. The host resumes it once there is room.
     *
     * @param notice tells the user why
     */
    record PausedByHost(String machine, String notice) implements SandboxStatus {}

    /** Saved in a snapshot, with no VM. */
    record Suspended(String snapshot) implements SandboxStatus {}

    /**
     * Suspended for a shutdown of its host or a move to another. The next server resumes it without being asked.
     *
     * @param wasPaused whether it is paused again after that
     */
    record Parked(String snapshot, boolean wasPaused) implements SandboxStatus {}

    /** Its VM ended while no server was running. The machine's folder still holds its disk. */
    record Stopped(String machine) implements SandboxStatus {}

    /** Its VM ended unexpectedly. The machine's folder still holds its disk. */
    record Failed(String machine, @Nullable String failure) implements SandboxStatus {}

    /** Its host's lease has run out. It gets its earlier status back if that host returns before another starts it. */
    record Lost(SandboxStatus before) implements SandboxStatus {
        @Override
        public @Nullable String machine() {
            return before.machine();
        }

        @Override
        public @Nullable String snapshot() {
            return before.snapshot();
        }

        @Override
        public @Nullable String notice() {
            return before.notice();
        }

        @Override
        public @Nullable String failure() {
            return before.failure();
        }
    }

    /** The row's columns describe no valid status. What they name is kept, so that a delete can release it. */
    record Damaged(@Nullable String machine, @Nullable String snapshot) implements SandboxStatus {}

    /** The id of the machine whose folder holds its disk. */
    default @Nullable String machine() {
        return null;
    }

    /** The id of the snapshot that it is suspended to. */
    default @Nullable String snapshot() {
        return null;
    }

    /** A sentence for the user. No decision depends on it. */
    default @Nullable String notice() {
        return null;
    }

    /** Why its VM ended. */
    default @Nullable String failure() {
        return null;
    }

    /** Whether it has a VM, running or paused. */
    default boolean isInMemory() {
        return this instanceof Running || this instanceof Paused || this instanceof PausedByHost;
    }

    /** Whether it is parked, or was parked when its host was lost. */
    default boolean isParked() {
        return this instanceof Parked
                || (this instanceof Lost lost && lost.before().isParked());
    }
}
