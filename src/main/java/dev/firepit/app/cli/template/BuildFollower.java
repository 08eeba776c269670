package dev.firepit.app.cli.template;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import java.util.function.Consumer;

/** One build, as the command line follows it, through a restart of the server too. */
final class BuildFollower {
    private final ServerConnection server;
    private final String route;
    private long seen;

    BuildFollower(ServerConnection server, String id) {
        this.server = server;
        route = ApiClient.route("/builds/%s", id);
    }

    /** Gives each line of its log, and returns the build once it has ended. */
    JsonNode follow(Consumer<JsonNode> reader) {
        return server.patiently(api -> {
            try (var events = api.getEvents(route + "/log/follow?cursor=" + seen)) {
                events.forEachLine(line -> {
                    seen = line.path("number").asLong();
                    reader.accept(line);
                });
            }
            return api.get(route);
        });
    }

    JsonNode cancel() {
        return server.api().post(route + "/cancel", ApiClient.object());
    }

    static String words(JsonNode line) {
        String mark = switch (line.path("kind").asText()) {
            case "step" -> "==> ";
            case "output" -> "  | ";
            default -> "    ";
        };
        return mark + Printer.harmless(line.path("text").asText());
    }
}
