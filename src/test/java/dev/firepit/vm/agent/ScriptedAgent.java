package dev.firepit.vm.agent;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A fake agent on loopback that answers any request with a fixed script of bytes, and then closes its output. It runs
 * until the JVM ends.
 */
final class ScriptedAgent {
    private final ServerSocket listener;
    private volatile List<byte[]> pieces = List.of();

    ScriptedAgent() {
        try {
            listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Thread.ofPlatform().daemon().start(this::serve);
    }

    /**
     * Returns a client whose agent replies with the script, written in the same pieces in which the stream returns it.
     */
    Guest replyingWith(InputStream script) throws IOException {
        var read = new ArrayList<byte[]>();
        byte[] piece = new byte[8192];
        for (int length = script.read(piece); length > 0; length = script.read(piece)) {
            read.add(Arrays.copyOf(piece, length));
        }
        pieces = read;
        return new Guest(SocketChannel::open, (InetSocketAddress) listener.getLocalSocketAddress());
    }

    private void serve() {
        while (!listener.isClosed()) {
            try (Socket host = listener.accept()) {
                host.setTcpNoDelay(true);
                for (byte[] piece : pieces) {
                    host.getOutputStream().write(piece);
                }
                host.shutdownOutput();
                host.getInputStream().transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                // The host ends every connection with a reset.
            }
        }
    }
}
