package dev.firepit.app.cli.tenant;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.tenant.WhoamiResource.Whoami;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit whoami} command. */
@Command(name = "whoami", description = "Prints the key in use, and what its tenant holds of its quota.")
public final class WhoamiCommand implements Runnable {
    @Option(names = "--json", description = "Print them as JSON.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            ApiReply<Whoami> caller = server.api().get("/whoami", Whoami.class);
            Printer.line(
                    json
                            ? caller.prettyJson()
                            : KeyCommand.table(List.of(caller.document().key())) + "\n\n"
                                    + TenantCommand.table(
                                            List.of(caller.document().tenant())));
        }
    }
}
