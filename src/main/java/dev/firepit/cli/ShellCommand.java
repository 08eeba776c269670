package dev.firepit.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.client.Event;
import dev.firepit.client.PtySocket;
import dev.firepit.host.Signal;
import dev.firepit.host.StandardStreams;
import dev.firepit.host.Terminal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "shell",
        description = "Opens a login shell in a sandbox.",
        exitCodeOnInvalidInput = ExitStatus.FIREPIT_FAILED,
        exitCodeOnExecutionException = ExitStatus.FIREPIT_FAILED)
final class ShellCommand implements Callable<Integer> {
    @Mixin
    ProcessOptions process = new ProcessOptions();

    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Override
    public Integer call() {
        SandboxIds.check(id);
        ObjectNode request = process.request();
        boolean piped = StandardStreams.isInputRedirected();
        try (var server = ServerConnection.find()) {
            var signals = Signals.trap();
            return Terminal.isInput() ? interact(server, signals, request) : runScript(server, signals, request, piped);
        }
    }

    private int interact(ServerConnection server, Signals signals, ObjectNode request) {
        Invocation.addTerminal(request);
        Optional<Signal> stop;
        CompletableFuture<Event.Exit> exit;
        try {
            Terminal.makeRaw();
            exit = Background.call(() -> converse(server, signals, request));
            stop = signals.await(exit);
        } finally {
            Terminal.restore();
        }
        return stop.map(Signal::exitStatus).orElseGet(() -> ExitStatus.of(Background.result(exit)));
    }

    private Event.Exit converse(ServerConnection server, Signals signals, ObjectNode request) {
        try (var pty = new PtySocket(server.api(), id, request, Screen::out)) {
            signals.onResize(() -> resize(pty));
            resize(pty);
            var _ = Background.run(() -> copyKeys(pty));
            return Background.result(pty.exit());
        }
    }

    /** Without a terminal, the shell reads its input as a script, as under ssh. */
    private int runScript(ServerConnection server, Signals signals, ObjectNode request, boolean input) {
        request.put("openStdin", input).put("shell", "exec \"$0\"");
        return new ForegroundProcess(server, signals, id, new Invocation(request, input, false, false)).run();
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
        pty.exit().complete(new Event.Exit(Signal.SIGHUP.exitStatus(), false));
    }
}
