package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A change of one sandbox's status, for {@link SandboxStatusWriter#commit}.
 *
 * @param row the sandbox as the operation found it
 * @param spec holds the size that it has afterwards
 * @param checkpoint the checkpoint that a rollback returns to
 */
public record StatusChange(
        SandboxRow row,
        Transition transition,
        SandboxStatus status,
        SandboxSpec spec,
        @Nullable String checkpoint,
        @Nullable Condition condition) {
    /**
     * Both functions see the row as it is at the commit, while it is locked. They may be run more than once, so they
     * must be quick and have no side effects.
     *
     * @param options gives the options to write along with the status
     */
    public record Condition(Predicate<SandboxRow> test, Function<SandboxRow, Options> options) {}

    public static StatusChange of(SandboxRow row, Transition transition, SandboxStatus status) {
        return new StatusChange(row, transition, status, row.spec(), null, null);
    }

    public static StatusChange rollBack(SandboxRow row, Running status, String checkpoint) {
        return new StatusChange(row, Transition.ROLL_BACK, status, row.spec(), checkpoint, null);
    }

    /** Makes the change depend on columns that can be written without the sandbox's lock, such as its expiry. */
    public StatusChange onlyIf(Predicate<SandboxRow> test) {
        return onlyIf(test, Options::of);
    }

    public StatusChange onlyIf(Predicate<SandboxRow> test, Function<SandboxRow, Options> options) {
        return new StatusChange(row, transition, status, spec, checkpoint, new Condition(test, options));
    }

    public StatusChange withSpec(SandboxSpec resized) {
        return new StatusChange(row, transition, status, resized, checkpoint, condition);
    }
}
