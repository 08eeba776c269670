package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.process.PreviewResource.ListeningPort;
import dev.firepit.http.api.process.PreviewResource.ListeningPortList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit ports} command. */
@Command(name = "ports", description = "Lists the TCP ports on which a sandbox listens.")
public final class PortsCommand implements Runnable {
    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.find()) {
            ApiReply<ListeningPortList> ports =
                    server.api().get(route("/sandboxes/%s/ports", SandboxIds.check(id)), ListeningPortList.class);
            var table = new TextTable("PORT", "ACCESS", "URL");
            for (ListeningPort port : ports.document().items()) {
                table.add(List.of(String.valueOf(port.port()), port.open() ? "public" : "private", port.url()));
            }
            Printer.line(json ? ports.prettyJson() : table.text());
        }
    }
}
