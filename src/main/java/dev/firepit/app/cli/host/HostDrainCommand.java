package dev.firepit.app.cli.host;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.host.HostDocument;
import dev.firepit.http.api.request.NoOptions;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit host drain} command. */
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
            ApiReply<HostDocument> host = server.api().post(route + "/drain", new NoOptions(), HostDocument.class);
            HostCommand.print(awaitEmpty(server, host), json);
        }
    }

    private ApiReply<HostDocument> awaitEmpty(ServerConnection server, ApiReply<HostDocument> first) {
        String route = HostCommand.routeOf(first.document().id());
        long began = System.nanoTime();
        String lastProgress = "";
        ApiReply<HostDocument> latest = first;
        // A host that was empty is read again too, since a create may have been on its way there.
        do {
            HostDocument host = latest.document();
            if (!isEmpty(host)) {
                requireProgress(host, Duration.ofNanos(System.nanoTime() - began));
                if (!progress(host).equals(lastProgress)) {
                    lastProgress = progress(host);
                    Printer.note(lastProgress);
                }
            }
            BackgroundTask.pause(POLL);
            latest = server.withRetries(api -> api.get(route, HostDocument.class));
        } while (!isEmpty(latest.document()));
        return latest;
    }

    private void requireProgress(HostDocument host, Duration waited) {
        if (host.state().equals("lost")) {
            throw stopped(host, "it is lost, so bring it back, or resume or delete its sandboxes");
        }
        if (!host.draining()) {
            throw stopped(host, "somebody has ended the drain");
        }
        if (timeout != null && waited.toSeconds() >= timeout) {
            throw stopped(host, "the drain goes on until `%s`".formatted(Hint.command("host undrain " + name)));
        }
    }

    private static FirepitException stopped(HostDocument host, String why) {
        return new FirepitException(WRONG_STATE, progress(host) + "; " + why);
    }

    private static boolean isEmpty(HostDocument host) {
        return host.sandboxes() == 0 && host.builds() == 0 && host.unstoredSnapshots() == 0;
    }

    private static String progress(HostDocument host) {
        String away = host.state().equals("away") ? " (its server doesn't answer)" : "";
        return "left on %s: sandboxes %d, builds %d, unstored snapshots %d%s"
                .formatted(
                        host.name(),
                        host.sandboxes(),
                        host.builds(),
                        host.unstoredSnapshots(),
                        host.notice() != null ? " (" + host.notice() + ")" : away);
    }
}
