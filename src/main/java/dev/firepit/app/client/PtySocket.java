package dev.firepit.app.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.process.Command;
import dev.firepit.http.api.process.TerminalResize;
import dev.firepit.http.api.request.RequestDocument;
import java.io.EOFException;
import java.io.IOException;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A terminal in a sandbox, over the WebSocket. Closing it hangs the terminal up. */
public final class PtySocket implements AutoCloseable {
    private final CompletableFuture<ExecEvent.Exit> exit = new CompletableFuture<>();
    private final CompletableFuture<Boolean> started = new CompletableFuture<>();
    private final WebSocket socket;

    /** Starts the command. The server sends no more until {@code output} has taken what came before. */
    public PtySocket(ApiClient api, String sandbox, Command command, Consumer<ByteBuffer> output) {
        socket = api.openSocket(ApiClient.route("/sandboxes/%s/pty", sandbox), new Receiver(api, output));
        send(command);
        CompletableFuture.anyOf(started, exit).exceptionally(failure -> false).join();
    }

    public synchronized void type(ByteBuffer keys) {
        await(socket.sendBinary(keys, true));
    }

    public void resize(int cols, int rows) {
        send(new TerminalResize("resize", cols, rows));
    }

    /** Completes when the command exits, or fails with what the server, the connection or the output consumer threw. */
    public CompletableFuture<ExecEvent.Exit> exit() {
        return exit;
    }

    @Override
    public void close() {
        socket.abort();
    }

    private synchronized void send(RequestDocument message) {
        await(socket.sendText(ClientJson.text(message), true));
    }

    private static void await(CompletableFuture<WebSocket> sent) {
        try {
            sent.join();
        } catch (CompletionException e) {
            // The receiver learns why the socket ended, and may yet get the exit status.
        }
    }

    private final class Receiver implements WebSocket.Listener {
        private final ApiClient api;
        private final Consumer<ByteBuffer> output;
        private final StringBuilder text = new StringBuilder();

        Receiver(ApiClient api, Consumer<ByteBuffer> output) {
            this.api = api;
            this.output = output;
        }

        @Override
        public @Nullable CompletionStage<?> onBinary(WebSocket from, ByteBuffer data, boolean last) {
            try {
                output.accept(data);
                from.request(1);
            } catch (RuntimeException e) {
                exit.completeExceptionally(e);
            }
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onText(WebSocket from, CharSequence part, boolean last) {
            text.append(part);
            if (last) {
                receive(text.toString());
                text.setLength(0);
            }
            from.request(1);
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onClose(WebSocket from, int status, String reason) {
            onError(from, new EOFException("the terminal closed before its command ended"));
            return null;
        }

        @Override
        public void onError(WebSocket from, Throwable failure) {
            exit.completeExceptionally(
                    api.unreachable(failure instanceof IOException cause ? cause : new IOException(failure)));
        }

        private void receive(String message) {
            try {
                ExecEvent.from(ClientJson.parse(message.getBytes(UTF_8))).ifPresent(event -> {
                    started.complete(true);
                    if (event instanceof ExecEvent.Exit end) {
                        exit.complete(end);
                    }
                });
            } catch (FirepitException e) {
                exit.completeExceptionally(e);
            } catch (IOException e) {
                exit.completeExceptionally(api.unreachable(e));
            }
        }
    }
}
