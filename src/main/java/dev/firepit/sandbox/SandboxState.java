package dev.firepit.sandbox;

import java.util.Locale;
import java.util.stream.Stream;

/** Where a sandbox is in its life. */
public enum SandboxState {
    RUNNING,
    /** In memory, using no CPU. */
    PAUSED,
    /** On the disk, holding nothing else. */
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

    /** A name that is no state's comes from a damaged row, and counts as failed. */
    public static SandboxState of(String wireName) {
        return Stream.of(values())
                .filter(state -> state.wireName().equals(wireName))
                .findFirst()
                .orElse(FAILED);
    }
}
