package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.ListOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.CheckpointResource.CheckpointPage;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit checkpoint ls} command. */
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
        Map<String, String> wanted = KeyValueOptions.labelFilter(options.labels);
        Predicate<CheckpointDocument> matches =
                checkpoint -> checkpoint.labels().entrySet().containsAll(wanted.entrySet());
        List<ApiReply<CheckpointDocument>> checkpoints = List.of();
        List<SandboxDocument> sandboxes = List.of();
        if (sandbox != null || !ServerConnection.isUnused()) {
            try (var server = ServerConnection.find()) {
                var api = server.api();
                checkpoints = api.getAll(
                        sandbox == null ? "/checkpoints" : route("/checkpoints?lineage=%s", lineage(api, sandbox)),
                        CheckpointDocument.class);
                sandboxes =
                        forProgram ? List.of() : ApiReply.documents(api.getAll("/sandboxes", SandboxDocument.class));
            }
        }
        if (forProgram) {
            Printer.items(
                    checkpoints.stream()
                            .filter(checkpoint -> matches.test(checkpoint.document()))
                            .toList(),
                    options.json,
                    CheckpointDocument::id);
        } else {
            Printer.line(new CheckpointTree(ApiReply.documents(checkpoints), matches).draw(sandboxes, Instant.now()));
        }
    }

    private static String lineage(ApiClient api, String sandbox) {
        try {
            return api.get(route("/sandboxes/%s", SandboxIds.check(sandbox)), SandboxDocument.class)
                    .document()
                    .lineage();
        } catch (FirepitException e) {
            if (e.code() != SANDBOX_NOT_FOUND || !SandboxIds.isWellFormed(sandbox)) {
                throw e;
            }
            for (String role : List.of("sandbox", "lineage")) {
                List<CheckpointDocument> found = api.get(
                                route("/checkpoints?%s=%s&limit=1", role, sandbox), CheckpointPage.class)
                        .document()
                        .items();
                if (!found.isEmpty()) {
                    return found.getFirst().lineage();
                }
            }
            throw e;
        }
    }
}
