package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.diff.DiffScope;
import dev.firepit.sandbox.diff.DiffService;
import dev.firepit.sandbox.diff.Differences;
import dev.firepit.sandbox.lifecycle.ForkService;
import dev.firepit.sandbox.lifecycle.RollbackService;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tools that save, restore, copy and compare a sandbox's state. */
@Singleton
final class StateTools {
    private static final int MAX_DIFFERENCES = 300;
    private static final int MAX_PATCH_PATHS = 2000;
    private static final int MAX_PATCH_BYTES = 32_000;
    private static final ToolParameter CHECKPOINT = ToolParameter.text("checkpoint", "A checkpoint's id or name.");
    private static final ToolParameter NAME =
            ToolParameter.text("name", "A name to know it by.").optional();
    private static final ToolParameter COPY_NAME = ToolParameter.text(
                    "name", "The copy's name, of a-z, 0-9, - and _. Several copies get it with numbers.")
            .optional();
    private static final ToolParameter COUNT = ToolParameter.number("count", 1, 100, "How many copies. Default: 1.");
    private static final ToolParameter PATH = ToolParameter.text(
                    "path", "Compare only what is under this absolute path.")
            .optional();

    private static final ToolParameter PATCH =
            ToolParameter.flag("patch", "Show the changed lines, as a patch in git's format.");
    private static final ToolParameter GITIGNORE =
            ToolParameter.flag("gitignore", "Leave out .git and what .gitignore files name.");

    private final CheckpointService checkpoints;
    private final RollbackService rollbacks;
    private final ForkService forks;
    private final DiffService diffs;
    private final SandboxTools sandboxTools;

    StateTools(
            CheckpointService checkpoints,
            RollbackService rollbacks,
            ForkService forks,
            DiffService diffs,
            SandboxTools sandboxTools) {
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
                        List.of(ToolCall.SANDBOX, NAME),
                        this::checkpoint),
                new Tool(
                        "rollback",
                        Tool.Effect.CHANGES,
                        "Puts a sandbox back to a checkpoint of its own or of a related fork, processes included. The state that it leaves is saved as a checkpoint, so this can be undone. Files on volumes stay as they are.",
                        List.of(ToolCall.SANDBOX, CHECKPOINT),
                        this::rollBack),
                new Tool(
                        "fork",
                        Tool.Effect.ADDS,
                        "Copies a sandbox with its files and running processes. Each copy has an id of its own, and changes apart from the others.",
                        List.of(ToolCall.SANDBOX, COUNT, COPY_NAME),
                        this::fork),
                new Tool(
                        "diff",
                        Tool.Effect.READS,
                        "Lists the files that a sandbox has added, changed and removed since a checkpoint, or shows them as a patch.",
                        List.of(ToolCall.SANDBOX, CHECKPOINT, PATH, PATCH, GITIGNORE),
                        this::diff));
    }

    private void checkpoint(ToolCall call) {
        String name = call.arguments().text(NAME).orElse(null);
        call.result()
                .addJson(Map.of(
                        "checkpoint",
                        checkpoints
                                .take(call.runningSandbox(), Checkpoint.Kind.FULL, name, call.ownerLabels())
                                .id()));
    }

    private void rollBack(ToolCall call) {
        RollbackService.Result result =
                rollbacks.rollBack(call.sandbox(), ownCheckpoint(call), Optional.of(call.ownerLabels()), false);
        ObjectNode json = StoredJson.MAPPER
                .createObjectNode()
                .put("checkpoint", result.sandbox().checkpoint());
        result.saved().ifPresent(saved -> json.put("leftStateSavedAs", saved.id()));
        call.result().addJson(json);
    }

    private void fork(ToolCall call) {
        call.result()
                .addJson(sandboxTools.describe(forks.fork(
                        call.runningSandbox(),
                        call.arguments().number(COUNT).orElse(1),
                        call.arguments().text(COPY_NAME).orElse(null),
                        call.ownerLabels(),
                        null,
                        Optional.of(call.network()))));
    }

    private void diff(ToolCall call) {
        boolean patch = call.arguments().flag(PATCH);
        var scope = new DiffScope(
                call.arguments().text(PATH).orElse("/"),
                patch ? MAX_PATCH_PATHS : MAX_DIFFERENCES,
                List.of(),
                call.arguments().flag(GITIGNORE));
        DiffService.Comparison comparison = diffs.since(ownCheckpoint(call), call.sandbox());
        if (patch) {
            call.result().addText(startOf(comparison.patch(scope)));
            return;
        }
        Differences found = comparison.list(scope);
        call.result()
                .addText(FileListing.of(
                        found.items().stream()
                                .map(item -> item.change().wireName() + " "
                                        + FileListing.line(item.path(), item.type(), item.size()))
                                .toList(),
                        found.truncated(),
                        "[No file differs.]",
                        "give a narrower path"));
    }

    private static String startOf(InputStream patch) {
        try (patch) {
            String text = new String(patch.readNBytes(MAX_PATCH_BYTES), UTF_8);
            if (patch.read() >= 0) {
                return text.substring(0, text.lastIndexOf('\n') + 1)
                        + "[The patch is cut here, so it won't apply; give a narrower path.]";
            }
            return text.isEmpty() ? "[No file differs.]" : text;
        } catch (IOException e) {
            throw FirepitException.couldNot("read the patch", e);
        }
    }

    /** Finds only this key's checkpoints. Any other may hold someone else's files, even in the same lineage. */
    private String ownCheckpoint(ToolCall call) {
        SandboxId id = call.sandbox();
        return checkpoints
                .resolveLabelled(
                        id.tenant(),
                        call.sandboxes().get(id).lineage(),
                        call.arguments().required(CHECKPOINT),
                        call.ownerLabels())
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.CHECKPOINT_NOT_FOUND,
                        "you have taken no such checkpoint of this sandbox or a related fork"));
    }
}
