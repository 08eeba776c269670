package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.options.VolumeOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.sandbox.MountDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit mount} command. */
@Command(name = "mount", description = "Mounts a volume in a running sandbox.")
public final class MountCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Parameters(index = "1", paramLabel = VolumeOption.LABEL, description = "The volume, and where to mount it.")
    String volume = "";

    @Option(names = "--json", description = "Print the whole sandbox as JSON.")
    boolean json;

    @Override
    public void run() {
        MountDocument request = VolumeOption.parse("NAME:/PATH", volume);
        String mounts = route("/sandboxes/%s/volumes", SandboxIds.check(id));
        try (var server = ServerConnection.find()) {
            ApiReply<SandboxDocument> sandbox = server.api().post(mounts, request, SandboxDocument.class);
            Printer.line(json ? sandbox.prettyJson() : id);
        }
    }
}
