package dev.firepit.app.cli.host;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "drain", description = "Moves everything off a host, and waits until it is empty.")
final class HostDrainCommand implements Runnable {
    private static final Duration POLL = Duration.ofMillis(500);

    @Parameters(paramLabel = "HOST", description = "Its name or id.")
    String name = "";

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "Stop waiting after this long; the drain goes on.")
    @Nullable
    Integer timeout;

    @Option(names = "--json", description = "Print the host as JSON.")
    boolean json;

    @Override
    public void run() {
        if (timeout != null && timeout < 1) {
            throw FirepitException.invalid("--timeout", "must be 1 or more");
        }
        String route = HostCommand.routeOf(name);
        try (var server = ServerConnection.find()) {
            JsonNode host = server.api().post(route + "/drain", ApiClient.object());
            HostCommand.print(awaitEmpty(server, host), json);
        }
    }

    private JsonNode awaitEmpty(ServerConnection server, JsonNode first) {
        String route = HostCommand.routeOf(first.path("id").asText());
        long began = System.nanoTime();
        String said = "";
        JsonNode host = first;
        // One that was empty is read again too, since a create may have been on its way there.
        do {
            if (!isEmpty(host)) {
                requireProgress(host, Duration.ofNanos(System.nanoTime() - began));
                if (!progress(host).equals(said)) {
                    said = progress(host);
                    Printer.note(said);
                }
            }
            BackgroundTask.pause(POLL);
            host = server.patiently(api -> api.get(route));
        } while (!isEmpty(host));
        return host;
    }

    private void requireProgress(JsonNode host, Duration waited) {
        if (host.path("state").asText().equals("lost")) {
            throw stopped(host, "it is lost, so bring it back, or resume or delete its sandboxes");
        }
        if (!host.path("draining").asBoolean()) {
            throw stopped(host, "somebody has ended the drain");
        }
        if (timeout != null && waited.toSeconds() >= timeout) {
            throw stopped(host, "the drain goes on until `%s`".formatted(Hint.command("host undrain " + name)));
        }
    }

    private static FirepitException stopped(JsonNode host, String why) {
        return new FirepitException(WRONG_STATE, progress(host) + "; " + why);
    }

    private static boolean isEmpty(JsonNode host) {
        return host.path("sandboxes").asLong() == 0
                && host.path("builds").asLong() == 0
                && host.path("unstoredSnapshots").asLong() == 0;
    }

    private static String progress(JsonNode host) {
        String away = host.path("state").asText().equals("away") ? " (its server doesn't answer)" : "";
        return "left on %s: sandboxes %d, builds %d, unstored snapshots %d%s"
                .formatted(
                        host.path("name").asText(),
                        host.path("sandboxes").asLong(),
                        host.path("builds").asLong(),
                        host.path("unstoredSnapshots").asLong(),
                        host.hasNonNull("notice") ? " (" + host.path("notice").asText() + ")" : away);
    }
}
