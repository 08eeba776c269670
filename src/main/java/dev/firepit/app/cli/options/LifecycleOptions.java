package dev.firepit.app.cli.options;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for what is done to a sandbox without being asked. */
public final class LifecycleOptions {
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
        return !changes().isEmpty();
    }

    /** The policy that results from laying these options over one, which may be a missing node. */
    public ObjectNode over(JsonNode policy) {
        var merged = ApiClient.object();
        policy.forEachEntry(merged::set);
        if (checkpointEvery != null && checkpointEvery.value() == null) {
            // The server refuses a count with nothing to count.
            merged.remove("keepCheckpoints");
        }
        changes().forEachEntry(merged::set);
        return merged.removeNulls();
    }

    /** Null stands for a field to clear. */
    private ObjectNode changes() {
        if (wake && noWake) {
            throw FirepitException.invalid("--wake", "it can't go with --no-wake; drop one of them");
        }
        var changes = ApiClient.object();
        put(changes, "pauseAfterIdleSeconds", pauseAfter);
        put(changes, "suspendAfterIdleSeconds", suspendAfter);
        put(changes, "checkpointEverySeconds", checkpointEvery);
        put(changes, "keepCheckpoints", keepCheckpoints);
        return wake || noWake ? changes.put("wakeOnRequest", wake) : changes;
    }

    private static void put(ObjectNode changes, String field, @Nullable OptionalAmount amount) {
        if (amount != null) {
            changes.put(field, amount.value());
        }
    }
}
