package dev.firepit.http.api.process;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.http.api.stream.BlockingSocket;
import dev.firepit.vm.agent.GuestPort;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;

/**
 * Carries a TCP stream over a WebSocket. Each side ends its direction with a text message, and closing the socket
 * before that counts as a reset.
 */
final class PortSession {
    private static final String END = "end";
    private static final int GRACE_SECONDS = 10;
    private static final int CHUNK_BYTES = 64 * 1024;

    private final GuestPort port;
    private final BlockingSocket socket;

    /** Completes with whether all of the client's bytes reached the guest. */
    private final CompletableFuture<Boolean> inputEnded = new CompletableFuture<>();

    PortSession(GuestPort port, BlockingSocket socket) {
        this.port = port;
        this.socket = socket;
    }

    void run() {
        socket.whenClosed(this::closeSoon);
        Thread.startVirtualThread(this::copyToGuest);
        boolean complete = false;
        try {
            var chunk = new byte[CHUNK_BYTES];
            for (int count = port.read(chunk); count >= 0; count = port.read(chunk)) {
                socket.send(Arrays.copyOf(chunk, count));
            }
            socket.send(END);
            complete = inputEnded.join();
        } catch (IOException e) {
            // The client sees the failure as a close without the end message.
        } finally {
            socket.close(complete);
        }
    }

    /** Closes the port after a grace period, in which the client's last bytes can still reach the guest. */
    private void closeSoon() {
        var _ = inputEnded
                .copy()
                .completeOnTimeout(false, GRACE_SECONDS, SECONDS)
                .thenRun(port::close);
    }

    private void copyToGuest() {
        try {
            BlockingSocket.Message message = socket.next();
            while (message instanceof BlockingSocket.Bytes(var bytes)) {
                port.write(bytes.getBytes(), bytes.length());
                message = socket.next();
            }
            if (message.equals(new BlockingSocket.Text(END))) {
                port.finishOutput();
                inputEnded.complete(true);
            } else {
                port.close();
            }
        } catch (IOException e) {
            // The reading thread gets the same failure, after it has relayed what the guest had already sent.
        } finally {
            inputEnded.complete(false);
        }
    }
}
