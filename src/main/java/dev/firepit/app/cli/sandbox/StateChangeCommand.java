package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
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
    int apply(String action, RequestDocument request) {
        var changed = new ArrayList<ApiReply<SandboxDocument>>();
        boolean complete = true;
        try (var server = ServerConnection.find()) {
            for (String id : ids.stream().distinct().toList()) {
                try {
                    ApiReply<SandboxDocument> sandbox = server.api()
                            .post(
                                    route("/sandboxes/%s/%s", SandboxIds.check(id), action),
                                    request,
                                    SandboxDocument.class);
                    Printer.notice(sandbox.document());
                    changed.add(sandbox);
                } catch (FirepitException e) {
                    Printer.note(e.getMessage());
                    complete = false;
                }
            }
        }
        Printer.items(changed, json, SandboxDocument::id);
        return complete ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
