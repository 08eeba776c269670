package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.history.HistoryDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit history} command. */
@Command(
        name = "history",
        description =
                "Prints a sandbox's commands, file changes, network decisions and events, even after its deletion.")
public final class HistoryCommand implements Runnable {
    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Option(
            names = "--type",
            paramLabel = "TYPE",
            split = ",",
            description = "Only these: command, cell, file, network or event.")
    List<String> types = new ArrayList<>();

    @Option(names = "--erase", description = "Erase a deleted sandbox's history and egress log. It needs an admin key.")
    boolean erase;

    @Option(names = "--json", description = "Print each line as a JSON object.")
    boolean json;

    @Override
    public void run() {
        String history = route("/sandboxes/%s/history", SandboxIds.check(id));
        if (erase && (json || !types.isEmpty())) {
            throw FirepitException.invalid("--erase", "erases every line and prints none; leave out the other options");
        }
        try (var server = ServerConnection.find()) {
            if (erase) {
                server.api().delete(history);
                return;
            }
            String filter = types.stream().map(type -> route("&type=%s", type)).collect(Collectors.joining());
            server.api()
                    .getAll(history + "?limit=1000" + filter, HistoryDocument.class)
                    .forEach(line -> Printer.line(json ? line.compactJson() : HistoryText.of(line.document())));
        }
    }
}
