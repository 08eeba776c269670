package dev.firepit.app.cli.tenant;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "whoami", description = "Prints the key in use, and what its tenant holds of its quota.")
public final class WhoamiCommand implements Runnable {
    @Option(names = "--json", description = "Print them as JSON.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            JsonNode caller = server.api().get("/whoami");
            Printer.line(
                    json
                            ? caller.toPrettyString()
                            : KeyCommand.table(List.of(caller.path("key"))) + "\n\n"
                                    + TenantCommand.table(List.of(caller.path("tenant"))));
        }
    }
}
