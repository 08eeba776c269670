package dev.firepit.app.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.rule.HostName;
import dev.firepit.egress.secret.Certificates;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SSLContext;

/** An HTTPS server on loopback with two fixed replies, and a CA of its own in a file. */
final class OriginServer implements AutoCloseable {
    static final HostName NAME = new HostName("localhost", false);
    static final int LARGE_MIB = 64;

    /** A request's method says which reply it gets, so nothing here needs to read HTTP. */
    static final byte[] LARGE_REQUEST = request("GET");

    static final byte[] SMALL_REQUEST = request("DELETE");

    private static final int BLANK_LINE = 0x0d0a0d0a;

    private final X509Certificate authority;
    private final Path authorityFile;
    private final ServerSocket listener;

    OriginServer() throws IOException, GeneralSecurityException {
        KeyPair authorityKeys = Certificates.newKeys();
        KeyPair keys = Certificates.newKeys();
        authority = Certificates.authority(authorityKeys);
        X509Certificate leaf = Certificates.leaf(NAME, keys.getPublic(), authority, authorityKeys.getPrivate());
        SSLContext context = Certificates.serverContext(keys.getPrivate(), List.of(leaf));
        listener = context.getServerSocketFactory().createServerSocket(0, 0, InetAddress.getLoopbackAddress());
        authorityFile = Files.writeString(Files.createTempFile("firepit-bench", ".pem"), Certificates.pem(authority));
        Thread.ofPlatform().daemon().start(this::accept);
    }

    private static byte[] request(String method) {
        return "%s / HTTP/1.1\r\nHost: %s\r\n\r\n".formatted(method, NAME).getBytes(US_ASCII);
    }

    /** Reads to the end of a message's head, and returns its first 12 bytes. */
    static String skipHead(InputStream in) throws IOException {
        String start = new String(in.readNBytes(12), US_ASCII);
        for (int last = 0; last != BLANK_LINE; ) {
            int next = in.read();
            if (next < 0) {
                throw new EOFException("the connection closed");
            }
            last = last << 8 | next;
        }
        return start;
    }

    X509Certificate authority() {
        return authority;
    }

    Path authorityFile() {
        return authorityFile;
    }

    int port() {
        return listener.getLocalPort();
    }

    private void accept() {
        try {
            while (true) {
                Socket socket = listener.accept();
                Thread.ofPlatform().daemon().start(() -> serve(socket));
            }
        } catch (IOException e) {
            // Closed.
        }
    }

    private static void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            var in = new BufferedInputStream(socket.getInputStream());
            while (true) {
                int mib = skipHead(in).startsWith("GET") ? LARGE_MIB : 0;
                socket.getOutputStream()
                        .write("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"
                                .formatted(mib << 20)
                                .getBytes(US_ASCII));
                var block = new byte[mib == 0 ? 0 : 1 << 20];
                for (int i = 0; i < mib; i++) {
                    socket.getOutputStream().write(block);
                }
            }
        } catch (IOException e) {
            // The client has gone.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        Files.deleteIfExists(authorityFile);
    }
}
