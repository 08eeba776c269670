package dev.firepit.mcp;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.diff.Diffs;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.DiffScope;
import dev.firepit.guest.Differences;
import dev.firepit.host.Json;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.sandbox.Forks;
import dev.firepit.sandbox.Rollbacks;
import dev.firepit.sandbox.SandboxId;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tools that save, restore, copy and compare a sandbox's state. */
@Singleton
final class StateTools {
    private static final int MOST_DIFFERENCES = 300;
    private static final Parameter CHECKPOINT = Parameter.text("checkpoint", "A checkpoint's id or name.");
    private static final Parameter COUNT = Parameter.number("count", 1, 100, "How many copies. Default: 1.");
    private static final Parameter PATH = Parameter.text("path", "Compare only what is under this absolute path.")
            .optional();

    private final Checkpoints checkpoints;
    private final Rollbacks rollbacks;
    private final Forks forks;
    private final Diffs diffs;
    private final SandboxTools sandboxTools;

    StateTools(Checkpoints checkpoints, Rollbacks rollbacks, Forks forks, Diffs diffs, SandboxTools sandboxTools) {
        this.sandboxTools = sandboxTools;
        this.checkpoints = checkpoints;
        this.rollbacks = rollbacks;
        this.forks = forks;
        this.diffs = diffs;
    }

    List<Tool> all() {
        return List.of(
                new Tool(
                        "checkpoint",
                        Tool.Effect.ADDS,
                        "Saves a sandbox's files, memory and running processes, for rollback and diff. It is quick and cheap, and the sandbox goes on.",
                        List.of(Use.SANDBOX, SandboxTools.NAME),
                        this::checkpoint),
                new Tool(
                        "rollback",
                        Tool.Effect.CHANGES,
                        "Puts a sandbox back to a checkpoint of its own or of a related fork, processes included. The state that it leaves is saved as a checkpoint, so this can be undone.",
                        List.of(Use.SANDBOX, CHECKPOINT),
                        this::rollBack),
                new Tool(
                        "fork",
                        Tool.Effect.ADDS,
                        "Copies a sandbox with its files and running processes. Each copy has an id of its own, and changes apart from the others.",
                        List.of(Use.SANDBOX, COUNT),
                        this::fork),
                new Tool(
                        "diff",
                        Tool.Effect.READS,
                        "Lists the files that a sandbox has added, changed and removed since a checkpoint.",
                        List.of(Use.SANDBOX, CHECKPOINT, PATH),
                        this::diff));
    }

    private void checkpoint(Use use) {
        String name = use.arguments().text(SandboxTools.NAME).orElse(null);
        use.answer()
                .sayJson(Map.of(
                        "checkpoint",
                        checkpoints
                                .take(use.awake(), Checkpoint.Kind.FULL, name, use.ownership())
                                .id()));
    }

    private void rollBack(Use use) {
        Rollbacks.Result result =
                rollbacks.rollBack(use.sandbox(), ownCheckpoint(use), Optional.of(use.ownership()), false);
        ObjectNode facts = Json.MAPPER
                .createObjectNode()
                .put("checkpoint", result.sandbox().checkpoint());
        result.saved().ifPresent(saved -> facts.put("leftStateSavedAs", saved.id()));
        use.answer().sayJson(facts);
    }

    private void fork(Use use) {
        use.answer()
                .sayJson(sandboxTools.describe(forks.fork(
                        use.awake(),
                        use.arguments().number(COUNT).orElse(1),
                        use.ownership(),
                        null,
                        Optional.of(use.network()))));
    }

    private void diff(Use use) {
        var scope = new DiffScope(use.arguments().text(PATH).orElse("/"), MOST_DIFFERENCES);
        Differences found = diffs.since(ownCheckpoint(use), use.sandbox(), scope);
        use.answer()
                .say(Listing.of(
                        found.items().stream()
                                .map(item -> item.change().wireName() + " "
                                        + Listing.line(item.path(), item.type(), item.size()))
                                .toList(),
                        found.truncated(),
                        "[No file differs.]",
                        "give a narrower path"));
    }

    /** Any other may hold a stranger's files, even one of the same lineage. */
    private String ownCheckpoint(Use use) {
        SandboxId id = use.sandbox();
        return checkpoints
                .resolveLabelled(
                        id.tenant(),
                        use.sandboxes().get(id).lineage(),
                        use.arguments().required(CHECKPOINT),
                        use.ownership())
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.CHECKPOINT_NOT_FOUND,
                        "you have taken no such checkpoint of this sandbox or a related fork"));
    }
}
