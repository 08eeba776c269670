package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.ListOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import java.time.Instant;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "ls", description = "Draws the trees of checkpoints.")
final class CheckpointLsCommand implements Runnable {
    @Parameters(arity = "0..1", paramLabel = "SANDBOX", description = "Only its lineage, even if it is deleted.")
    @Nullable
    String sandbox;

    @Mixin
    ListOptions options = new ListOptions();

    @Override
    public void run() {
        boolean forProgram = options.isForProgram();
        // Filtered here, since the tree needs the checkpoints in between to join those that match.
        ObjectNode wanted = KeyValueOptions.labelFilter(options.labels);
        Predicate<JsonNode> matches = checkpoint -> wanted.propertyStream()
                .allMatch(label ->
                        label.getValue().equals(checkpoint.path("labels").get(label.getKey())));
        List<JsonNode> checkpoints = List.of();
        List<JsonNode> sandboxes = List.of();
        if (sandbox != null || !ServerConnection.isUnused()) {
            try (var server = ServerConnection.find()) {
                var api = server.api();
                checkpoints = api.getAll(
                        sandbox == null ? "/checkpoints" : route("/checkpoints?lineage=%s", lineage(api, sandbox)));
                sandboxes = forProgram ? List.of() : api.getAll("/sandboxes");
            }
        }
        if (forProgram) {
            Printer.items(checkpoints.stream().filter(matches).toList(), options.json);
        } else {
            Printer.line(new CheckpointTree(checkpoints, matches).draw(sandboxes, Instant.now()));
        }
    }

    private static String lineage(ApiClient api, String sandbox) {
        try {
            return api.get(route("/sandboxes/%s", SandboxIds.check(sandbox)))
                    .path("lineage")
                    .asText();
        } catch (FirepitException e) {
            if (e.code() != SANDBOX_NOT_FOUND || !SandboxIds.isWellFormed(sandbox)) {
                throw e;
            }
            for (String role : List.of("sandbox", "lineage")) {
                JsonNode found = api.get(route("/checkpoints?%s=%s&limit=1", role, sandbox))
                        .at("/items/0/lineage");
                if (found.isTextual()) {
                    return found.asText();
                }
            }
            throw e;
        }
    }
}
