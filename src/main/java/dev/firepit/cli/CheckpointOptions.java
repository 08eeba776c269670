package dev.firepit.cli;

import static dev.firepit.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.client.ApiClient;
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
        var request = ApiClient.object()
                .put("kind", disk ? "disk" : "full")
                .put("name", name)
                .removeNulls();
        request.set("labels", Pairs.labels(labels));
        try (var server = ServerConnection.find()) {
            JsonNode taken = server.api().post(checkpoints, request);
            Screen.line(json ? taken.toPrettyString() : taken.path("id").asText());
        }
    }
}
