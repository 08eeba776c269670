package dev.firepit.cli;

import static dev.firepit.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.client.ApiClient;
import dev.firepit.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "keep", description = "Keeps automatic checkpoints until you delete them, and prints their ids.")
final class CheckpointKeepCommand implements Callable<Integer> {
    @Parameters(arity = "1..*", paramLabel = "CHECKPOINT", description = "The checkpoints' ids.")
    List<String> ids = new ArrayList<>();

    @Option(names = "--json", description = "Print the whole checkpoints, as {\"items\": [...]}.")
    boolean json;

    @Override
    public Integer call() {
        List<String> wanted = ids.stream().distinct().toList();
        var kept = new ArrayList<JsonNode>();
        try (var server = ServerConnection.find()) {
            for (String id : wanted) {
                try {
                    kept.add(server.api()
                            .post(route("/checkpoints/%s/keep", CheckpointIds.check(id)), ApiClient.object()));
                } catch (FirepitException e) {
                    // One that has just given way to a newer checkpoint mustn't leave the others unmarked.
                    Screen.note(e.getMessage());
                }
            }
        }
        Screen.items(kept, json);
        return kept.size() == wanted.size() ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
