package dev.firepit.sandbox.recording;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.agent.ProcessEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How a command or a cell ended, as the catalog stores it.
 *
 * @param error the code of the error that kept it from starting, or the name of what a cell raised
 */
@RegisterForReflection
public record CommandOutcome(
        String state,
        @Nullable Integer exitCode,
        boolean timedOut,
        boolean oomKilled,
        @Nullable String error,
        @Nullable Long durationMillis) {
    /** It has no outcome yet. This one is never stored. */
    public static final CommandOutcome RUNNING = new CommandOutcome("running", null, false, false, null, null);

    /** The host never learned how it ended, and no longer can. */
    public static final CommandOutcome UNKNOWN = new CommandOutcome("unknown", null, false, false, null, null);

    static CommandOutcome exited(ProcessEvent.Exit exit, @Nullable Duration took) {
        return new CommandOutcome("exited", exit.exitCode(), exit.timedOut(), exit.oomKilled(), null, millis(took));
    }

    /** Only a refusal proves that nothing ran. After a fault of the guest or the host, it may be running. */
    static CommandOutcome ofFailedStart(RuntimeException failure) {
        return failure instanceof FirepitException known && known.code().status() < 500
                ? new CommandOutcome(
                        "not_started", null, false, false, known.code().wireName(), null)
                : UNKNOWN;
    }

    static CommandOutcome cellEnded(@Nullable String raised, Duration took) {
        return new CommandOutcome("exited", raised == null ? 0 : 1, false, false, raised, millis(took));
    }

    static CommandOutcome interrupted(Duration took) {
        return new CommandOutcome("interrupted", null, false, false, null, millis(took));
    }

    /** A guest's clock can be set to anything. */
    private static @Nullable Long millis(@Nullable Duration took) {
        return took == null || took.isNegative() ? null : took.toMillis();
    }
}
