package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.SandboxResource.DeletedSandboxes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit rm} command. */
@Command(
        name = "rm",
        description = "Deletes sandboxes with their automatic checkpoints, prints their ids, and says what stays.")
public final class RmCommand implements Callable<Integer> {
    private static final int MAX_IDS_IN_NOTE = 5;

    @Parameters(paramLabel = "ID", description = "The sandboxes.")
    List<String> ids = new ArrayList<>();

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "All those with this label. Repeatable.")
    List<String> labels = new ArrayList<>();

    @Mixin
    DeletionReport deletions = new DeletionReport();

    @Override
    public Integer call() {
        if (ids.isEmpty() == labels.isEmpty()) {
            throw new FirepitException(INVALID_REQUEST, "say what to delete, either by ids or by --label KEY=VALUE");
        }
        String query = KeyValueOptions.labelQuery(labels);
        var remaining = new ArrayList<String>();
        try (var server = ServerConnection.find()) {
            if (ids.isEmpty()) {
                server.api()
                        .delete("/sandboxes" + query, DeletedSandboxes.class)
                        .document()
                        .deleted()
                        .forEach(deletions::add);
            }
            var idsOfNames = new HashMap<String, String>();
            deletions.tryEach(ids, given -> {
                String id = SandboxIds.resolve(server.api(), given);
                idsOfNames.put(given, id);
                server.api().delete(route("/sandboxes/%s", id));
            });
            for (String id : deletions.ids()) {
                remaining.addAll(noteRemainingCheckpoints(server.api(), idsOfNames.getOrDefault(id, id)));
            }
        }
        return deletions.report(remaining.isEmpty() ? Map.of() : Map.of("remainingCheckpoints", remaining));
    }

    /**
     * Tells the user of the checkpoints that still hold a deleted sandbox's files and memory, and returns their ids.
     */
    private static List<String> noteRemainingCheckpoints(ApiClient api, String sandbox) {
        List<String> checkpoints;
        try {
            checkpoints = api.getAll(route("/checkpoints?sandbox=%s", sandbox), CheckpointDocument.class).stream()
                    .map(checkpoint -> checkpoint.document().id())
                    .toList();
        } catch (FirepitException e) {
            Printer.note("sandbox %s is deleted, but its checkpoints couldn't be listed: %s"
                    .formatted(sandbox, e.getMessage()));
            return List.of();
        }
        if (checkpoints.size() == 1) {
            Printer.note("1 checkpoint of sandbox %s stays, with its data; `%s` deletes it"
                    .formatted(sandbox, Hint.command("checkpoint rm " + checkpoints.getFirst())));
        } else if (checkpoints.size() > 1) {
            boolean few = checkpoints.size() <= MAX_IDS_IN_NOTE;
            Printer.note("%d checkpoints of sandbox %s stay, with its data; `%s` %s them"
                    .formatted(
                            checkpoints.size(),
                            sandbox,
                            Hint.command(
                                    few
                                            ? "checkpoint rm " + String.join(" ", checkpoints)
                                            : "checkpoint ls " + sandbox),
                            few ? "deletes" : "lists"));
        }
        return checkpoints;
    }
}
