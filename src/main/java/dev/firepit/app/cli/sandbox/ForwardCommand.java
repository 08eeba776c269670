package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.PortSocket;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The {@code firepit forward} command. */
@Command(
        name = "forward",
        description = "Carries TCP ports of a sandbox to this machine's loopback, until interrupted.")
public final class ForwardCommand implements Runnable {
    private static final Pattern PAIR = Pattern.compile("(?:(\\d{1,5}):)?(\\d{1,5})");

    @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Parameters(
            index = "1..*",
            arity = "1..*",
            paramLabel = "[LOCAL:]PORT",
            description = "LOCAL is the same port by default; 0 picks a free one.")
    List<String> pairs = new ArrayList<>();

    @Override
    public void run() {
        try (var server = ServerConnection.find()) {
            id = server.api()
                    .get(route("/sandboxes/%s", SandboxIds.check(id)), SandboxDocument.class)
                    .document()
                    .id();
            var listening = pairs.stream().map(pair -> listen(server, pair)).toArray(CompletableFuture<?>[]::new);
            BackgroundTask.result(CompletableFuture.anyOf(listening));
        }
    }

    private CompletableFuture<?> listen(ServerConnection server, String pair) {
        Matcher parts = PAIR.matcher(pair);
        int port = parts.matches() ? Integer.parseInt(parts.group(2)) : 0;
        int local = port == 0 || parts.group(1) == null ? port : Integer.parseInt(parts.group(1));
        if (port < 1 || Math.max(port, local) > 65_535) {
            throw FirepitException.invalid("PORT", "'%s' must read as 5432 or 15432:5432 does".formatted(pair));
        }
        try {
            var listener = new ServerSocket(local, 0, InetAddress.getLoopbackAddress());
            Printer.line("127.0.0.1:%d -> %d".formatted(listener.getLocalPort(), port));
            return BackgroundTask.run(() -> accept(server, listener, port));
        } catch (IOException e) {
            throw LocalFileError.couldNot("listen on port %d (try 0:%d)".formatted(local, port), e);
        }
    }

    private void accept(ServerConnection server, ServerSocket listener, int port) {
        try (listener) {
            while (true) {
                Socket socket = listener.accept();
                Thread.startVirtualThread(() -> relay(server, socket, port));
            }
        } catch (IOException e) {
            throw LocalFileError.couldNot("accept a connection", e);
        }
    }

    private void relay(ServerConnection server, Socket socket, int port) {
        try (socket) {
            socket.setTcpNoDelay(true);
            PortSocket.relay(server.api(), id, port, socket);
        } catch (FirepitException e) {
            Printer.note(e.getMessage());
        } catch (IOException e) {
            // The local client has gone.
        }
    }
}
