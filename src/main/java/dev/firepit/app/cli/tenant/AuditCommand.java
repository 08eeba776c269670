package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "audit", description = "Prints who did what, newest first. It needs an admin key.")
public final class AuditCommand implements Runnable {
    @Option(
            names = {"-n", "--lines"},
            paramLabel = "N",
            description = "How many. Default: 100.")
    int lines = 100;

    @Mixin
    TenantOption tenant = new TenantOption();

    @Option(names = "--json", description = "Print each line as a JSON object.")
    boolean json;

    @Override
    public void run() {
        if (lines < 1) {
            throw FirepitException.invalid("--lines", "must be at least 1");
        }
        try (var server = ServerConnection.find()) {
            String cursor = "";
            for (int left = lines; left > 0; left -= Page.MOST_ITEMS) {
                JsonNode page = tenant.of(server).get("/audit?limit=" + Math.min(left, Page.MOST_ITEMS) + cursor);
                page.path("items").forEach(line -> Printer.line(json ? line.toString() : Printer.visible(words(line))));
                if (!page.has("next")) {
                    return;
                }
                cursor = route("&cursor=%s", page.path("next").asText());
            }
        }
    }

    private static String words(JsonNode line) {
        var words = new ArrayList<>(List.of(
                TextTable.time(line.path("time")),
                line.path("tenant").asText(),
                line.has("keyId")
                        ? "key='%s'".formatted(line.path("keyName").asText())
                        : "token=" + line.path("sandbox").asText("upload"),
                line.path("address").asText(),
                line.path("method").asText(),
                line.path("path").asText(),
                line.path("status").asText("-")));
        line.path("made").forEach(id -> words.add("made=" + id.asText()));
        return String.join(" ", words);
    }
}
