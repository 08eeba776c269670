package dev.firepit.app.bench;

import dev.firepit.app.scratch.OriginServer;
import dev.firepit.base.host.NetNamespace;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.util.List;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** One HTTPS connection to the {@link OriginServer}. */
record OriginClient(SSLSocket socket, InputStream in) implements AutoCloseable {
    /** Connects from a guest's namespace, and so through its gateway, or directly if there is none. */
    static OriginClient open(OriginServer origin, SSLContext tls, @Nullable NetNamespace guest) throws IOException {
        SocketChannel channel = guest != null ? guest.openSocket() : SocketChannel.open();
        channel.socket().setTcpNoDelay(true);
        channel.connect(new InetSocketAddress(
                InetAddress.ofLiteral(guest != null ? OriginServer.VIRTUAL_ADDRESS : "127.0.0.1"), origin.port()));
        var socket = (SSLSocket)
                tls.getSocketFactory().createSocket(channel.socket(), OriginServer.NAME.text(), origin.port(), true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setServerNames(List.of(new SNIHostName(OriginServer.NAME.text())));
        parameters.setApplicationProtocols(new String[] {"http/1.1"});
        socket.setSSLParameters(parameters);
        return new OriginClient(socket, new BufferedInputStream(socket.getInputStream()));
    }

    /** In MiB a second. */
    double download() throws IOException {
        long start = System.nanoTime();
        send(OriginServer.LARGE_REQUEST);
        var block = new byte[1 << 20];
        for (int i = 0; i < OriginServer.LARGE_MIB; i++) {
            if (in.readNBytes(block, 0, block.length) < block.length) {
                throw new EOFException("the download was cut short");
            }
        }
        return OriginServer.LARGE_MIB * 1e9 / (double) (System.nanoTime() - start);
    }

    /** The mean, in microseconds. */
    double request(int count) throws IOException {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            send(OriginServer.SMALL_REQUEST);
        }
        return (double) (System.nanoTime() - start) / 1e3 / count;
    }

    private void send(byte[] request) throws IOException {
        socket.getOutputStream().write(request);
        String head = OriginServer.readHead(in);
        if (!head.startsWith("HTTP/1.1 200")) {
            throw new IOException("the answer was " + head.lines().findFirst().orElse(""));
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
