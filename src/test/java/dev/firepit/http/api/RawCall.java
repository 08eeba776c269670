package dev.firepit.http.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.net.Socket;

/** A request written by hand, for what the JDK's client won't do: stop half-way, or send a malformed URL. */
final class RawCall implements AutoCloseable {
    private final Socket socket;

    RawCall(LabServer server, String method, String path, String... headers) throws IOException {
        socket = new Socket(server.url().getHost(), server.url().getPort());
        socket.setSoTimeout((int) Deadlines.STEP.toMillis());
        send("%s /api/v1%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
                .formatted(method, path, server.key()));
        for (String header : headers) {
            send(header + "\r\n");
        }
        send("\r\n");
    }

    void send(String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(UTF_8));
    }

    /** The next status line and its headers. */
    String head() throws IOException {
        var head = new StringBuilder();
        while (head.indexOf("\r\n\r\n") < 0) {
            int next = socket.getInputStream().read();
            if (next < 0) {
                throw new IOException("the server hung up after " + head);
            }
            head.append((char) next);
        }
        return head.toString();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
