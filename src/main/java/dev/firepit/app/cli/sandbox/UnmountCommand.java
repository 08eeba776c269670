package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.options.SandboxIds;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit unmount} command. */
@Command(name = "unmount", description = "Takes volumes away from a sandbox, and prints their paths. The files stay.")
public final class UnmountCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Parameters(index = "1..*", arity = "1..*", paramLabel = "PATH", description = "Where they are mounted.")
    List<String> paths = new ArrayList<>();

    @Mixin
    DeletionReport deletions = new DeletionReport();

    @Override
    public Integer call() {
        String sandbox = SandboxIds.check(id);
        return deletions.run(
                paths, (server, path) -> server.api().delete(route("/sandboxes/%s/volumes?path=%s", sandbox, path)));
    }
}
