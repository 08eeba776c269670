package dev.firepit.app.cli.template;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.Reply;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.template.BuildDocument;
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
    Reply<BuildDocument> follow(Consumer<Reply<BuildDocument.Line>> reader) {
        return server.patiently(api -> {
            try (var events = api.getEvents(route + "/log/follow?cursor=" + seen)) {
                events.forEachLine(BuildDocument.Line.class, line -> {
                    seen = line.document().number();
                    reader.accept(line);
                });
            }
            return api.get(route, BuildDocument.class);
        });
    }

    Reply<BuildDocument> cancel() {
        return server.api().post(route + "/cancel", new NoOptions(), BuildDocument.class);
    }

    static String words(BuildDocument.Line line) {
        String mark = switch (line.kind()) {
            case "step" -> "==> ";
            case "output" -> "  | ";
            default -> "    ";
        };
        return mark + Printer.harmless(line.text());
    }
}
