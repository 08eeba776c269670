package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import java.util.ArrayList;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "log", description = "Prints a sandbox's egress log, even after its deletion.")
final class NetworkLogCommand implements Runnable {
    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Option(
            names = {"-f", "--follow"},
            description = "Go on printing until the sandbox is deleted.")
    boolean follow;

    @Option(names = "--refused", description = "Only what was refused.")
    boolean refused;

    @Option(names = "--json", description = "Print each line as a JSON object.")
    boolean json;

    private long printed;

    @Override
    public void run() {
        String log = route("/sandboxes/%s/egress", SandboxIds.check(id));
        String filter = refused ? "&decision=refused" : "";
        try (var server = ServerConnection.find()) {
            if (follow) {
                server.patiently(api -> follow(api, log + "/follow?cursor=" + printed + filter));
            } else {
                server.api().getAll(log + "?limit=1000" + filter).forEach(this::print);
            }
        }
    }

    private long follow(ApiClient api, String route) {
        try (var events = api.getEvents(route)) {
            events.forEachLine(this::print);
            return printed;
        }
    }

    private void print(JsonNode line) {
        printed = line.path("number").asLong();
        Printer.line(json ? line.toString() : Printer.visible(words(line)));
    }

    private static String words(JsonNode line) {
        var words = new ArrayList<String>();
        words.add(TextTable.time(line.path("time")));
        words.add(line.path("decision").asText());
        words.add("%-5s".formatted(line.path("protocol").asText()));
        words.add(line.path("method").asText());
        String port = line.has("port") ? ":" + line.path("port").asText() : "";
        words.add(line.path("host").asText() + port + line.path("path").asText());
        words.add(line.path("status").asText());
        long sent = line.path("sentBytes").asLong();
        long received = line.path("receivedBytes").asLong();
        words.add(sent + received == 0 ? "" : "sent=%d received=%d".formatted(sent, received));
        words.add(line.has("rule") ? "rule='%s'".formatted(line.path("rule").asText()) : "");
        line.path("secrets").forEach(secret -> words.add("secret=" + secret.asText()));
        words.add(line.path("open").asBoolean() ? "(still open)" : "");
        words.add(line.has("detail") ? "(%s)".formatted(line.path("detail").asText()) : "");
        words.removeIf(String::isEmpty);
        return String.join(" ", words);
    }
}
