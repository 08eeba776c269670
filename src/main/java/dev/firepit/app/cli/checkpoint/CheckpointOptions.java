package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.LifecycleResource.NewCheckpoint;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of a new checkpoint, which {@code checkpoint} and {@code checkpoint create} both take. */
final class CheckpointOptions {
    @Option(names = "--disk", description = "Save only the disk, which then boots afresh.")
    boolean disk;

    @Option(names = "--name", paramLabel = "NAME", description = "A name to roll back to it by.")
    @Nullable
    String name;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "A label to find it by. Repeatable.")
    List<String> labels = new ArrayList<>();

    @Option(names = "--json", description = "Print the whole checkpoint as JSON.")
    boolean json;

    void take(String sandbox) {
        String checkpoints = route("/sandboxes/%s/checkpoints", SandboxIds.check(sandbox));
        var request = new NewCheckpoint(disk ? "disk" : "full", name, KeyValueOptions.labels(labels));
        try (var server = ServerConnection.find()) {
            ApiReply<CheckpointDocument> taken = server.api().post(checkpoints, request, CheckpointDocument.class);
            Printer.line(json ? taken.prettyJson() : taken.document().id());
        }
    }
}
