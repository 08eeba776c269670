package dev.firepit.sandbox;

import dev.firepit.base.catalog.sandbox.CheckpointRow.Retention;
import java.util.Set;

/** Which of a sandbox's checkpoints are deleted with it. Those that a user has marked as kept always stay. */
public enum CheckpointDeletion {
    NONE,
    /** Its rolling checkpoints, and those that its rollbacks saved. */
    AUTOMATIC,
    /** Also the checkpoints that users asked for. */
    ALL;

    public Set<Retention> retentions() {
        return switch (this) {
            case NONE -> Set.of();
            case AUTOMATIC -> Set.of(Retention.WITH_SANDBOX);
            case ALL -> Set.of(Retention.WITH_SANDBOX, Retention.INDEPENDENT);
        };
    }
}
