package dev.firepit.http.api.process;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.http.api.stream.BlockingSocket;
import dev.firepit.vm.agent.GuestPort;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;

/** Carries a TCP stream over a WebSocket. Each side ends its half with a text message; closing sooner is a reset. */
final class PortSession {
    private static final String END = "end";
    private static final int GRACE_SECONDS = 10;
    private static final int CHUNK = 64 * 1024;

    private final GuestPort port;
    private final BlockingSocket socket;

    /** Completes with whether all of the client's bytes went in. */
    private final CompletableFuture<Boolean> inputOver = new CompletableFuture<>();

    PortSession(GuestPort port, BlockingSocket socket) {
        this.port = port;
        this.socket = socket;
    }

    void run() {
        socket.whenClosed(this::closeSoon);
        Thread.startVirtualThread(this::carryIn);
        boolean complete = false;
        try {
            var chunk = new byte[CHUNK];
            for (int count = port.read(chunk); count >= 0; count = port.read(chunk)) {
                socket.send(Arrays.copyOf(chunk, count));
            }
            socket.send(END);
            complete = inputOver.join();
        } catch (IOException e) {
            // Closing with no end tells the client.
        } finally {
            socket.close(complete);
        }
    }

    /** What the client sent before it closed gets a moment to go in. */
    private void closeSoon() {
        var _ = inputOver
                .copy()
                .completeOnTimeout(false, GRACE_SECONDS, SECONDS)
                .thenRun(port::close);
    }

    private void carryIn() {
        try {
            BlockingSocket.Message message = socket.next();
            while (message instanceof BlockingSocket.Bytes(var bytes)) {
                port.write(bytes.getBytes(), bytes.length());
                message = socket.next();
            }
            if (message.equals(new BlockingSocket.Text(END))) {
                port.finishOutput();
                inputOver.complete(true);
            } else {
                port.close();
            }
        } catch (IOException e) {
            // The reader meets the same failure, once it has passed on what the server had answered.
        } finally {
            inputOver.complete(false);
        }
    }
}
