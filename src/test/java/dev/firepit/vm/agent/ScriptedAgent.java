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

/** An agent on loopback that says its bytes whatever it is asked, and then no more. It lasts as long as the JVM. */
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

    /** The guest's bytes are written in the pieces in which the stream gives them. */
    Guest saying(InputStream script) throws IOException {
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
