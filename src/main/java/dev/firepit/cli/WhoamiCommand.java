package dev.firepit.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "whoami", description = "Prints the key in use, and what its tenant holds of its quota.")
final class WhoamiCommand implements Runnable {
    @Option(names = "--json", description = "Print them as JSON.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            JsonNode caller = server.api().get("/whoami");
            Screen.line(
                    json
                            ? caller.toPrettyString()
                            : KeyCommand.table(List.of(caller.path("key"))) + "\n\n"
                                    + TenantCommand.table(List.of(caller.path("tenant"))));
        }
    }
}
