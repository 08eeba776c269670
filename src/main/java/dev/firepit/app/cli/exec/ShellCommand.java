package dev.firepit.app.cli.exec;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.ExitStatus;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.SignalWaiter;
import dev.firepit.app.client.ExecEvent;
import dev.firepit.app.client.PtySocket;
import dev.firepit.base.host.HostSignal;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.Terminal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit shell} command. */
@Command(
        name = "shell",
        description = "Opens a login shell in a sandbox.",
        exitCodeOnInvalidInput = ExitStatus.FIREPIT_FAILED,
        exitCodeOnExecutionException = ExitStatus.FIREPIT_FAILED)
public final class ShellCommand implements Callable<Integer> {
    @Mixin
    ProcessOptions process = new ProcessOptions();

    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Override
    public Integer call() {
        SandboxIds.check(id);
        boolean piped = StandardStreams.isInputRedirected();
        boolean interactive = Terminal.isInput();
        Invocation invocation = interactive ? loginShell() : scriptShell(piped);
        try (var server = ServerConnection.find()) {
            id = SandboxIds.resolve(server.api(), id);
            var signals = SignalWaiter.trap();
            return interactive
                    ? interact(server, signals, invocation)
                    : new ForegroundProcess(server, signals, id, invocation).run();
        }
    }

    private Invocation loginShell() {
        return new Invocation(process.request(null, null, null, null, true), true, true, true);
    }

    /** Without a terminal, the shell reads its input as a script, as under ssh. */
    private Invocation scriptShell(boolean piped) {
        return new Invocation(process.request(null, "exec \"$0\"", null, piped, false), piped, false, false);
    }

    private int interact(ServerConnection server, SignalWaiter signals, Invocation invocation) {
        Optional<HostSignal> stop;
        CompletableFuture<ExecEvent.Exit> exit;
        try {
            Terminal.makeRaw();
            exit = BackgroundTask.call(() -> runTerminal(server, signals, invocation));
            stop = signals.await(exit);
        } finally {
            Terminal.restore();
        }
        return stop.map(HostSignal::exitStatus).orElseGet(() -> ExitStatus.of(BackgroundTask.result(exit)));
    }

    private ExecEvent.Exit runTerminal(ServerConnection server, SignalWaiter signals, Invocation invocation) {
        try (var pty = new PtySocket(server.api(), id, invocation.request(), Printer::out)) {
            signals.onResize(() -> resize(pty));
            resize(pty);
            var _ = BackgroundTask.run(() -> copyKeys(pty));
            return BackgroundTask.result(pty.exit());
        }
    }

    private synchronized void resize(PtySocket pty) {
        Terminal.size().ifPresent(size -> pty.resize(size.cols(), size.rows()));
    }

    private static void copyKeys(PtySocket pty) {
        var keys = new byte[4096];
        var input = StandardStreams.input();
        try {
            for (int count = input.read(keys); count >= 0; count = input.read(keys)) {
                pty.type(ByteBuffer.wrap(keys, 0, count));
            }
        } catch (IOException e) {
            // A raw terminal ends or fails only when it is gone.
        }
        pty.exit().complete(new ExecEvent.Exit(HostSignal.SIGHUP.exitStatus(), false, false));
    }
}
