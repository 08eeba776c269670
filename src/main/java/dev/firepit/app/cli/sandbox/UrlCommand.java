package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.process.PortResource.PortAddress;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit url} command. */
@Command(name = "url", description = "Prints the URL of an HTTP server in a sandbox.")
public final class UrlCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Parameters(index = "1", paramLabel = "PORT", description = "The server's port.")
    int port;

    @Option(names = "--json", description = "Print it as JSON, with the token for private ports.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.find()) {
            ApiReply<PortAddress> address =
                    server.api().get(route("/sandboxes/%s/ports/%s", SandboxIds.check(id), port), PortAddress.class);
            Printer.line(json ? address.prettyJson() : address.document().url());
            if (!json && address.document().token() != null) {
                Printer.note(
                        "this port is private: send the token that --json gives in Firepit-Port-Token, or get a link for a browser with `%s`"
                                .formatted(Hint.command("preview %s %d".formatted(id, port))));
            }
        }
    }
}
