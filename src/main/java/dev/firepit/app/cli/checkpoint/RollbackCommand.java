package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.sandbox.LifecycleResource.Rollback;
import dev.firepit.http.api.sandbox.LifecycleResource.RolledBack;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit rollback} command. */
@Command(
        name = "rollback",
        description =
                "Puts a sandbox back to a checkpoint, and prints the id of one that holds the state it left. Volumes stay as they are.")
public final class RollbackCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Parameters(index = "1", paramLabel = "CHECKPOINT", description = "An id or a name in its lineage.")
    String checkpoint = "";

    @Option(names = "--no-save", description = "Give up the state that is left.")
    boolean noSave;

    @Option(names = "--from-disk", description = "Boot from the checkpoint's disk, without its processes.")
    boolean fromDisk;

    @Option(names = "--json", description = "Print the whole sandbox, with \"saved\", as JSON.")
    boolean json;

    @Override
    public void run() {
        String rollback = route("/sandboxes/%s/rollback", SandboxIds.check(id));
        var request = new Rollback(checkpoint, !noSave, fromDisk);
        try (var server = ServerConnection.find()) {
            ApiReply<RolledBack> result = server.api().post(rollback, request, RolledBack.class);
            Printer.notice(result.document().sandbox());
            String saved = result.document().saved();
            if (saved != null) {
                Printer.note("checkpoint %s holds the state that was left; `%s` goes back to it"
                        .formatted(saved, Hint.command("rollback " + id + " " + saved)));
            }
            if (json) {
                Printer.line(result.prettyJson());
            } else if (saved != null) {
                Printer.line(saved);
            }
        }
    }
}
