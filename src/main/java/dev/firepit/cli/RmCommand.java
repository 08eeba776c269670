package dev.firepit.cli;

import static dev.firepit.client.ApiClient.route;
import static dev.firepit.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "rm", description = "Deletes sandboxes with all that is in them, and prints their ids.")
final class RmCommand implements Callable<Integer> {
    @Parameters(paramLabel = "ID", description = "The sandboxes.")
    List<String> ids = new ArrayList<>();

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "All those with this label. Repeatable.")
    List<String> labels = new ArrayList<>();

    @Mixin
    Deletions deletions = new Deletions();

    @Override
    public Integer call() {
        if (ids.isEmpty() == labels.isEmpty()) {
            throw new FirepitException(INVALID_REQUEST, "say what to delete, either by ids or by --label KEY=VALUE");
        }
        String query = Pairs.labelQuery(labels);
        try (var server = ServerConnection.find()) {
            if (ids.isEmpty()) {
                server.api().delete("/sandboxes" + query).path("deleted").forEach(id -> deletions.add(id.asText()));
            }
            deletions.tryEach(ids, id -> server.api().delete(route("/sandboxes/%s", SandboxIds.check(id))));
        }
        return deletions.report();
    }
}
