package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.options.CheckpointIds;
import dev.firepit.app.cli.options.DeletionReport;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit checkpoint rm} command. */
@Command(name = "rm", description = "Deletes checkpoints, harming no other, and prints their ids.")
final class CheckpointRmCommand implements Callable<Integer> {
    @Parameters(arity = "1..*", paramLabel = "CHECKPOINT", description = "The checkpoints' ids.")
    List<String> ids = new ArrayList<>();

    @Mixin
    DeletionReport deletions = new DeletionReport();

    @Override
    public Integer call() {
        return deletions.run(
                ids, (server, id) -> server.api().delete(route("/checkpoints/%s", CheckpointIds.check(id))));
    }
}
