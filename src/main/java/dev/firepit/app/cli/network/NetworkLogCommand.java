package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.network.EgressDocument;
import java.util.ArrayList;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit network log} command. */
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

    private long cursor;

    @Override
    public void run() {
        String log = route("/sandboxes/%s/egress", SandboxIds.check(id));
        String filter = refused ? "&decision=refused" : "";
        try (var server = ServerConnection.find()) {
            if (follow) {
                server.withRetries(api -> follow(api, log + "/follow?cursor=" + cursor + filter));
            } else {
                server.api()
                        .getAll(log + "?limit=1000" + filter, EgressDocument.class)
                        .forEach(this::print);
            }
        }
    }

    private long follow(ApiClient api, String route) {
        try (var events = api.getEvents(route)) {
            events.forEachLine(EgressDocument.class, this::print);
            return cursor;
        }
    }

    private void print(ApiReply<EgressDocument> line) {
        cursor = line.document().number();
        Printer.line(json ? line.compactJson() : Printer.escapeControls(describe(line.document())));
    }

    private static String describe(EgressDocument line) {
        var words = new ArrayList<String>();
        words.add(TextTable.time(line.time()));
        words.add(line.decision());
        words.add("%-5s".formatted(line.protocol()));
        words.add(requireNonNullElse(line.method(), ""));
        String port = line.port() == null ? "" : ":" + line.port();
        words.add(line.host() + port + requireNonNullElse(line.path(), ""));
        words.add(Objects.toString(line.status(), ""));
        long sent = line.sentBytes();
        long received = line.receivedBytes();
        words.add(sent + received == 0 ? "" : "sent=%d received=%d".formatted(sent, received));
        words.add(line.rule() == null ? "" : "rule='%s'".formatted(line.rule()));
        line.secrets().forEach(secret -> words.add("secret=" + secret));
        words.add(line.open() ? "(still open)" : "");
        words.add(line.detail() == null ? "" : "(%s)".formatted(line.detail()));
        words.removeIf(String::isEmpty);
        return String.join(" ", words);
    }
}
