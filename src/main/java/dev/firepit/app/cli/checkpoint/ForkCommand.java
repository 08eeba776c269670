package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.http.api.sandbox.LifecycleResource.Children;
import dev.firepit.http.api.sandbox.LifecycleResource.Fork;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit fork} command. */
@Command(name = "fork", description = "Copies a sandbox with its running processes, and prints the copies' ids.")
public final class ForkCommand implements Runnable {
    @Parameters(paramLabel = "ID", description = "The sandbox, which goes on.")
    String id = "";

    @Option(
            names = {"-n", "--count"},
            paramLabel = "COUNT",
            description = "How many, up to 100 (default: 1).")
    int count = 1;

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "The copy's name; several get NAME-1 and so on (default: the parent's, numbered).")
    @Nullable
    String name;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "A label on top of the parent's. Repeatable.")
    List<String> labels = new ArrayList<>();

    @Option(names = "--ttl", paramLabel = "SECONDS", description = "Delete them after this long (default: never).")
    @Nullable
    Integer ttl;

    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    boolean json;

    @Override
    public void run() {
        String fork = route("/sandboxes/%s/fork", SandboxIds.check(id));
        var request = new Fork(count, name, KeyValueOptions.labels(labels), ttl);
        try (var server = ServerConnection.find()) {
            Printer.items(
                    server.api().post(fork, request, Children.class).items(SandboxDocument.class),
                    json,
                    SandboxDocument::id);
        }
    }
}
