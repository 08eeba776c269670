package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.CheckpointIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit checkpoint keep} command. */
@Command(name = "keep", description = "Keeps automatic checkpoints until you delete them, and prints their ids.")
final class CheckpointKeepCommand implements Callable<Integer> {
    @Parameters(arity = "1..*", paramLabel = "CHECKPOINT", description = "The checkpoints' ids.")
    List<String> ids = new ArrayList<>();

    @Option(names = "--json", description = "Print the whole checkpoints, as {\"items\": [...]}.")
    boolean json;

    @Override
    public Integer call() {
        List<String> wanted = ids.stream().distinct().toList();
        var kept = new ArrayList<ApiReply<CheckpointDocument>>();
        try (var server = ServerConnection.find()) {
            for (String id : wanted) {
                try {
                    kept.add(server.api()
                            .post(
                                    route("/checkpoints/%s/keep", CheckpointIds.check(id)),
                                    new NoOptions(),
                                    CheckpointDocument.class));
                } catch (FirepitException e) {
                    // A checkpoint that has just been pruned mustn't keep the others from being marked.
                    Printer.note(e.getMessage());
                }
            }
        }
        Printer.items(kept, json, CheckpointDocument::id);
        return kept.size() == wanted.size() ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
