package dev.firepit.app.client;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Relays a local TCP connection to a port in a sandbox, over a WebSocket. */
public final class PortSocket implements WebSocket.Listener {
    private static final String END = "end";
    private static final int CHUNK_BYTES = 64 * 1024;

    private final Socket local;
    private final CompletableFuture<Boolean> remoteEnded = new CompletableFuture<>();
    private volatile boolean remoteBroke;

    private PortSocket(Socket local) {
        this.local = local;
    }

    /**
     * Returns when both sides have finished, and throws {@code GUEST_FAULT} if the sandbox's side breaks off. Until
     * both have finished, closing the local socket resets the connection, and so does the end of this process.
     */
    public static void relay(ApiClient api, String sandbox, int port, Socket local) throws IOException {
        local.setSoLinger(true, 0);
        var receiver = new PortSocket(local);
        WebSocket remote = api.openSocket(ApiClient.route("/sandboxes/%s/ports/%s/stream", sandbox, port), receiver);
        try {
            var chunk = new byte[CHUNK_BYTES];
            InputStream input = local.getInputStream();
            for (int count = input.read(chunk); count >= 0; count = input.read(chunk)) {
                remote.sendBinary(ByteBuffer.wrap(chunk, 0, count), true).join();
            }
            remote.sendText(END, true).join();
            if (receiver.remoteEnded.join()) {
                local.setSoLinger(false, 0);
            }
            remote.sendClose(WebSocket.NORMAL_CLOSURE, "")
                    .exceptionally(_ -> remote)
                    .join();
        } catch (IOException | CompletionException e) {
            receiver.abortLocal();
        } finally {
            remote.abort();
        }
        if (receiver.remoteBroke) {
            throw new FirepitException(
                    ErrorCode.GUEST_FAULT,
                    "a connection to port %d broke off; check that the sandbox and its server still run"
                            .formatted(port));
        }
    }

    @Override
    public @Nullable CompletionStage<?> onBinary(WebSocket from, ByteBuffer data, boolean last) {
        var bytes = new byte[data.remaining()];
        data.get(bytes);
        try {
            local.getOutputStream().write(bytes);
            from.request(1);
        } catch (IOException e) {
            abortLocal();
        }
        return null;
    }

    @Override
    public @Nullable CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
        try {
            local.shutdownOutput();
            remoteEnded.complete(true);
            from.request(1);
        } catch (IOException e) {
            abortLocal();
        }
        return null;
    }

    @Override
    public @Nullable CompletionStage<?> onClose(WebSocket from, int status, String reason) {
        remoteBroke = !remoteEnded.isDone();
        abortLocal();
        return null;
    }

    @Override
    public void onError(WebSocket from, Throwable failure) {
        remoteBroke = !remoteEnded.isDone();
        abortLocal();
    }

    private void abortLocal() {
        if (remoteEnded.isDone()) {
            return;
        }
        try {
            local.close();
        } catch (IOException e) {
            // The descriptor is released all the same.
        }
        remoteEnded.complete(false);
    }
}
