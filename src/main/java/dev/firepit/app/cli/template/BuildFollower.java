package dev.firepit.app.cli.template;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.template.BuildDocument;
import java.util.function.Consumer;

/** Follows the log of one build, even through a restart of the server. */
final class BuildFollower {
    private final ServerConnection server;
    private final String route;
    private long cursor;

    BuildFollower(ServerConnection server, String id) {
        this.server = server;
        route = ApiClient.route("/builds/%s", id);
    }

    /** Passes each line of the log to the reader, and returns the build once it has ended. */
    ApiReply<BuildDocument> follow(Consumer<ApiReply<BuildDocument.Line>> reader) {
        return server.withRetries(api -> {
            try (var events = api.getEvents(route + "/log/follow?cursor=" + cursor)) {
                events.forEachLine(BuildDocument.Line.class, line -> {
                    cursor = line.document().number();
                    reader.accept(line);
                });
            }
            return api.get(route, BuildDocument.class);
        });
    }

    ApiReply<BuildDocument> cancel() {
        return server.api().post(route + "/cancel", new NoOptions(), BuildDocument.class);
    }

    static String describe(BuildDocument.Line line) {
        String mark = switch (line.kind()) {
            case "step" -> "==> ";
            case "output" -> "  | ";
            default -> "    ";
        };
        return mark + Printer.stripControls(line.text());
    }
}
