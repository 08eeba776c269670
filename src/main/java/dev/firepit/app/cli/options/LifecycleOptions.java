package dev.firepit.app.cli.options;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.PolicyDocument;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for a sandbox's lifecycle policy: automatic pauses, suspends, resumes and checkpoints. */
public final class LifecycleOptions {
    private static final PolicyDocument NO_POLICY = new PolicyDocument(null, null, null, null, null, null, null);

    @Option(names = "--pause-after", paramLabel = "SECONDS", description = "Pause it this long after its last use.")
    @Nullable
    OptionalAmount pauseAfter;

    @Option(names = "--suspend-after", paramLabel = "SECONDS", description = "Suspend it this long after its last use.")
    @Nullable
    OptionalAmount suspendAfter;

    @Option(names = "--wake", description = "Resume it for a command or a copy (default: if it has an idle time).")
    boolean wake;

    @Option(names = "--no-wake", description = "Leave it asleep until it is resumed.")
    boolean noWake;

    @Option(
            names = "--checkpoint-every",
            paramLabel = "SECONDS",
            description = "Checkpoint it this often while it runs.")
    @Nullable
    OptionalAmount checkpointEvery;

    @Option(names = "--keep-checkpoints", paramLabel = "N", description = "How many of those to keep (default: 5).")
    @Nullable
    OptionalAmount keepCheckpoints;

    public boolean areGiven() {
        return wakeOnRequest() != null
                || Stream.of(pauseAfter, suspendAfter, checkpointEvery, keepCheckpoints)
                        .anyMatch(Objects::nonNull);
    }

    /** The policy that results from applying these options to a sandbox's policy, which is null if it has none. */
    public PolicyDocument applyTo(@Nullable PolicyDocument policy) {
        PolicyDocument old = requireNonNullElse(policy, NO_POLICY);
        Boolean wakeOnRequest = wakeOnRequest();
        // The server refuses a number of checkpoints to keep if it takes none.
        boolean endsCheckpoints = checkpointEvery != null && checkpointEvery.value() == null;
        return new PolicyDocument(
                givenOr(pauseAfter, old.pauseAfterIdleSeconds()),
                givenOr(suspendAfter, old.suspendAfterIdleSeconds()),
                wakeOnRequest != null ? wakeOnRequest : old.wakeOnRequest(),
                givenOr(checkpointEvery, old.checkpointEverySeconds()),
                givenOr(keepCheckpoints, endsCheckpoints ? null : old.keepCheckpoints()),
                old.onExpiry(),
                old.resumeTtlSeconds());
    }

    /** Null if neither option is given. */
    private @Nullable Boolean wakeOnRequest() {
        if (wake && noWake) {
            throw FirepitException.invalid("--wake", "it can't go with --no-wake; drop one of them");
        }
        return (wake || noWake) ? Boolean.valueOf(wake) : null;
    }

    private static @Nullable Integer givenOr(@Nullable OptionalAmount given, @Nullable Integer old) {
        return given != null ? given.value() : old;
    }
}
