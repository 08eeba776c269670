package dev.firepit.app.cli.exec;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxOptions;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.ExitStatus;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.SignalWaiter;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.HostSignal;
import dev.firepit.http.api.sandbox.SandboxDocument;
import dev.firepit.http.api.sandbox.SandboxPatch;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit run} command. */
@Command(
        name = "run",
        description = "Runs a command in a new sandbox, then deletes the sandbox.",
        customSynopsis = "firepit run [OPTIONS] [--] COMMAND [ARG...]",
        exitCodeOnInvalidInput = ExitStatus.FIREPIT_FAILED,
        exitCodeOnExecutionException = ExitStatus.FIREPIT_FAILED)
public final class RunCommand implements Callable<Integer> {
    /** How long a sandbox outlives a client that was killed, or that was stopped with Ctrl-Z. */
    private static final Duration LEASE = Duration.ofMinutes(15);

    private static final Duration RENEWAL = Duration.ofSeconds(30);

    @Mixin
    SandboxOptions sandbox = new SandboxOptions();

    @Mixin
    ProcessOptions process = new ProcessOptions();

    @Mixin
    StreamOptions streams = new StreamOptions();

    @Parameters(
            arity = "1..*",
            paramLabel = "COMMAND",
            parameterConsumer = StreamOptions.RestOfLine.class,
            description = "The command and its arguments. No shell reads them.")
    List<String> argv = List.of();

    @Override
    public Integer call() {
        var invocation = streams.invocation(process, argv);
        var request = sandbox.request(null, null, null, (int) LEASE.toSeconds());
        try (var server = ServerConnection.findOrStart()) {
            var signals = SignalWaiter.trap();
            var created = BackgroundTask.call(() -> {
                SandboxDocument made = server.api()
                        .post("/sandboxes", request, SandboxDocument.class)
                        .document();
                Printer.notice(made);
                return made.id();
            });
            Optional<HostSignal> stop = signals.await(created);
            if (stop.isPresent()) {
                Printer.note("deleting the sandbox as soon as it is made; Ctrl-C leaves it to expire instead");
                if (signals.await(created).isEmpty() && !created.isCompletedExceptionally()) {
                    delete(server, signals, created.join());
                }
                return stop.get().exitStatus();
            }
            String id = BackgroundTask.result(created);
            try {
                var _ = BackgroundTask.run(() -> renewLease(server, id));
                return new ForegroundProcess(server, signals, id, invocation).run();
            } finally {
                delete(server, signals, id);
            }
        }
    }

    /** Runs until this process ends. */
    private static void renewLease(ServerConnection server, String id) {
        var lease = new SandboxPatch();
        lease.setTtlSeconds((int) LEASE.toSeconds());
        while (true) {
            BackgroundTask.pause(RENEWAL);
            try {
                server.api().patch(route("/sandboxes/%s", id), lease);
            } catch (FirepitException e) {
                // Many more renewals come before the lease ends, and the output stream reports a lasting fault.
            }
        }
    }

    /** A failure here is only noted: it mustn't hide the command's status. */
    private static void delete(ServerConnection server, SignalWaiter signals, String id) {
        CompletableFuture<?> deleted = BackgroundTask.run(() -> {
            try {
                server.api().delete(route("/sandboxes/%s", id));
            } catch (FirepitException e) {
                if (e.code() != SANDBOX_NOT_FOUND) {
                    throw e;
                }
            }
            RefusedHostsReport.report(server.api(), id);
        });
        if (signals.await(deleted).isPresent() || deleted.isCompletedExceptionally()) {
            Printer.note("sandbox %s may be left; it expires within %d minutes, or delete it with `%s`"
                    .formatted(id, LEASE.toMinutes(), Hint.command("rm " + id)));
        }
    }
}
