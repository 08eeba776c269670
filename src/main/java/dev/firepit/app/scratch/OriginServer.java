package dev.firepit.app.scratch;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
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
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.SSLContext;

/**
 * An HTTPS server on loopback, with a CA of its own. A request's method says which reply it gets: a GET gets a large
 * body, a POST gets its own head back, and any other gets an empty body. A POST to {@link #TOKEN_PATH} gets an OAuth
 * access token instead.
 */
public final class OriginServer implements AutoCloseable {
    public static final HostName NAME = new HostName("localhost", false);

    /** Where a guest connects to. Any virtual address will do, since the gateway goes by the TLS server name. */
    public static final String VIRTUAL_ADDRESS = "198.19.0.1";

    public static final int LARGE_MIB = 64;
    public static final String TOKEN_PATH = "/token";
    public static final String TOKEN = "an-access-token-of-forty-characters-0001";

    @SuppressWarnings("MutablePublicArray")
    public static final byte[] LARGE_REQUEST = request("GET");

    @SuppressWarnings("MutablePublicArray")
    public static final byte[] SMALL_REQUEST = request("DELETE");

    private static final int BLANK_LINE = 0x0d0a0d0a;
    private static final int MAX_HEAD_BYTES = 16 << 10;
    private static final int MAX_POSTS = 100;

    private final X509Certificate authority;
    private final ServerSocket listener;
    private final List<String> posts = new CopyOnWriteArrayList<>();

    private OriginServer() throws IOException, GeneralSecurityException {
        KeyPair authorityKeys = Certificates.newKeys();
        KeyPair keys = Certificates.newKeys();
        authority = Certificates.authority(authorityKeys);
        X509Certificate leaf = Certificates.leaf(NAME, keys.getPublic(), authority, authorityKeys.getPrivate());
        SSLContext context = Certificates.serverContext(keys.getPrivate(), List.of(leaf));
        listener = context.getServerSocketFactory().createServerSocket(0, 0, InetAddress.getLoopbackAddress());
    }

    /** Starts one, and leaves its CA in the scratch folder, where {@link ScratchSettings} has the gateway look. */
    public static OriginServer startFor(DataFolder scratch) {
        try {
            var origin = new OriginServer();
            HostFiles.makePrivateFolder(scratch.root());
            Files.writeString(scratch.originAuthority(), Certificates.pem(origin.authority));
            Thread.ofPlatform().daemon().start(origin::accept);
            return origin;
        } catch (IOException | GeneralSecurityException e) {
            throw FirepitException.couldNot("start an HTTPS server on loopback", new IOException(e.getMessage(), e));
        }
    }

    private static byte[] request(String method) {
        return "%s / HTTP/1.1\r\nHost: %s\r\n\r\n".formatted(method, NAME).getBytes(US_ASCII);
    }

    /** Reads a message's first line and headers. */
    public static String readHead(InputStream in) throws IOException {
        var head = new StringBuilder();
        for (int last = 0; last != BLANK_LINE; ) {
            int next = in.read();
            if (next < 0 || head.length() == MAX_HEAD_BYTES) {
                throw new EOFException("the message's head never ended");
            }
            head.append((char) next);
            last = last << 8 | next;
        }
        return head.toString();
    }

    public X509Certificate authority() {
        return authority;
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** The heads of the first POST requests that arrived. */
    public List<String> posts() {
        return List.copyOf(posts);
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

    private void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            var in = new BufferedInputStream(socket.getInputStream());
            while (true) {
                String head = readHead(in);
                if (head.startsWith("POST " + TOKEN_PATH + " ")) {
                    issueToken(socket, in);
                    return;
                }
                String echo = head.startsWith("POST") ? head : "";
                if (!echo.isEmpty() && posts.size() < MAX_POSTS) {
                    posts.add(head);
                }
                int mib = head.startsWith("GET") ? LARGE_MIB : 0;
                socket.getOutputStream()
                        .write("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"
                                .formatted((mib << 20) + echo.length(), echo)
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

    private static void issueToken(Socket socket, InputStream in) throws IOException {
        String body = "{\"access_token\":\"%s\",\"expires_in\":3600}".formatted(TOKEN);
        socket.getOutputStream()
                .write("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"
                        .formatted(body.length(), body)
                        .getBytes(US_ASCII));
        // Wait for the client to close, since closing with its body unread would reset the connection.
        var _ = in.readNBytes(MAX_HEAD_BYTES);
    }

    @Override
    public void close() {
        try {
            listener.close();
        } catch (IOException e) {
            throw FirepitException.couldNot("stop the HTTPS server on loopback", e);
        }
    }
}
