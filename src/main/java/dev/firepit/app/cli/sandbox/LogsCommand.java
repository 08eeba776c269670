package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ExecEvent;
import dev.firepit.http.api.process.ProcessDocument;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit logs} command. */
@Command(
        name = "logs",
        description = "Prints the last 2 MiB that a sandbox's start command has written since its boot.")
public final class LogsCommand implements Runnable {
    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Option(
            names = {"-f", "--follow"},
            description = "Go on printing until the command exits.")
    boolean follow;

    @Option(names = "--json", description = "Print each piece of output as a JSON object, with its data in base64.")
    boolean json;

    @Override
    public void run() {
        String sandbox = route("/sandboxes/%s", SandboxIds.check(id));
        try (var server = ServerConnection.find()) {
            ProcessDocument process = server.api()
                    .get(sandbox + "/start-command", ProcessDocument.class)
                    .document();
            long end = follow || !process.running() ? Long.MAX_VALUE : process.outputBytes();
            try (var events = server.api().getEvents(sandbox + "/processes/" + process.pid() + "/output")) {
                for (long offset = 0; offset < end; ) {
                    offset = show(events.next(), offset);
                }
            }
        }
    }

    /** Returns the offset that the output has reached, which after the exit is beyond any. */
    private long show(ExecEvent event, long offset) {
        return switch (event) {
            case ExecEvent.Start _ -> offset;
            case ExecEvent.Output output -> {
                long next = output.offset() + output.data().remaining();
                print(output);
                yield next;
            }
            case ExecEvent.Gap gap -> {
                Printer.note("%d earlier bytes of output are no longer kept".formatted(gap.to() - gap.from()));
                yield gap.to();
            }
            case ExecEvent.Exit exit -> {
                Printer.note("the start command exited with status %d%s"
                        .formatted(exit.exitCode(), exit.oomKilled() ? ", for lack of memory" : ""));
                yield Long.MAX_VALUE;
            }
        };
    }

    private void print(ExecEvent.Output output) {
        if (json) {
            var data = new byte[output.data().remaining()];
            output.data().get(data);
            Printer.line(JsonNodeFactory.instance
                    .objectNode()
                    .put("type", output.stderr() ? "stderr" : "stdout")
                    .put("offset", output.offset())
                    .put("data", data)
                    .toString());
        } else if (output.stderr()) {
            Printer.err(output.data());
        } else {
            Printer.out(output.data());
        }
    }
}
