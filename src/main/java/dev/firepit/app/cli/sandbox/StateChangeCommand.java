package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What pause, suspend and resume share: each tries every sandbox, and prints those that it changed. */
final class StateChangeCommand {
    @Parameters(arity = "1..*", paramLabel = "ID", description = "The sandboxes.")
    List<String> ids = new ArrayList<>();

    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    boolean json;

    /** Returns the exit status. */
    int apply(String action, JsonNode request) {
        var changed = new ArrayList<JsonNode>();
        boolean complete = true;
        try (var server = ServerConnection.find()) {
            for (String id : ids.stream().distinct().toList()) {
                try {
                    JsonNode sandbox =
                            server.api().post(route("/sandboxes/%s/%s", SandboxIds.check(id), action), request);
                    Printer.notice(sandbox);
                    changed.add(sandbox);
                } catch (FirepitException e) {
                    Printer.note(e.getMessage());
                    complete = false;
                }
            }
        }
        Printer.items(changed, json);
        return complete ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
