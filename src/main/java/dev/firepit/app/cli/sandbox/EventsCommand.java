package dev.firepit.app.cli.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.sandbox.EventResource.EventDocument;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code firepit events} command. */
@Command(name = "events", description = "Prints what has happened to sandboxes, oldest first.")
public final class EventsCommand implements Runnable {
    @Option(
            names = {"-f", "--follow"},
            description = "Go on printing as more happens.")
    boolean follow;

    @Mixin
    TenantOption tenant = new TenantOption();

    @Option(names = "--json", description = "Print each event as a JSON object.")
    boolean json;

    private long cursor;

    @Override
    public void run() {
        try (var server = ServerConnection.find()) {
            if (follow) {
                server.withRetries(this::follow);
            } else {
                tenant.of(server)
                        .getAll("/events?limit=1000", EventDocument.class)
                        .forEach(this::print);
            }
        }
    }

    private long follow(ApiClient api) {
        try (var events = tenant.of(api).getEvents("/events/follow?cursor=" + cursor)) {
            events.forEachLine(EventDocument.class, this::print);
            return cursor;
        }
    }

    private void print(ApiReply<EventDocument> reply) {
        EventDocument event = reply.document();
        cursor = event.number();
        String words = String.join(
                " ",
                TextTable.time(event.time()),
                event.sandbox().isEmpty() ? "-" : event.sandbox(),
                event.kind(),
                requireNonNullElse(event.detail(), ""));
        Printer.line(json ? reply.compactJson() : Printer.escapeControls(words.strip()));
    }
}
