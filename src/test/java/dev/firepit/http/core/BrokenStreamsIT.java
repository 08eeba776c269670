package dev.firepit.http.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.OpenStreams;
import dev.firepit.lab.SpareServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stream that ends early is an error to its client, never a shorter success. */
@ExtendWith(Lab.class)
@Tag("heavy")
class BrokenStreamsIT {
    @Test
    void deletingASandboxBreaksEachOfItsStreams(LabClient api) throws Exception {
        try (LabSandbox sandbox = api.create();
                var streams = new OpenStreams(sandbox);
                var command = EventReader.exec(sandbox, Map.of("argv", List.of("sleep", "1000")))) {
            command.until("start");
            CompletableFuture<Integer> portClosed = openSocket(sandbox, "/ports/" + OpenStreams.PORT + "/stream");
            streams.openAll();

            sandbox.delete();

            streams.assertAllBroke();
            assertThat(command.until("error").path("code").asText()).isEqualTo("guest_fault");
            assertThat(portClosed).succeedsWithin(Deadlines.STEP).isEqualTo(1011);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theServersEndBreaksEachStream(boolean killed, SpareServer spare) throws Exception {
        LabServer server = spare.server();
        try (LabSandbox sandbox = server.api().create();
                var streams = new OpenStreams(sandbox)) {
            CompletableFuture<Integer> portClosed = openSocket(sandbox, "/ports/" + OpenStreams.PORT + "/stream");
            streams.openAll();
            try {
                if (killed) {
                    server.kill();
                } else {
                    server.stop();
                }
                streams.assertAllBroke();
                assertThat(portClosed).succeedsWithin(Deadlines.STEP).isIn(1006, 1011);
            } finally {
                server.restart();
            }
        }
    }

    @Test
    void aPortsReplyThatItsServerCutsIsCutForTheClientToo(LabServer server) throws Exception {
        try (LabSandbox sandbox = server.api().create();
                var streams = new OpenStreams(sandbox)) {
            for (String path : List.of("/chunked?close", "/sized?close", "/unframed?reset")) {
                streams.openPort(path);
            }
            streams.assertAllBroke();
        }
    }

    @Test
    void theCommandLineFailsWhenItsStreamIsCut(LabServer server) throws Exception {
        try (LabSandbox sandbox = server.api().create();
                var _ = new OpenStreams(sandbox)) {
            Process forward = server.command("forward", sandbox.id(), "0:" + OpenStreams.PORT)
                    .start();
            List<Process> readers = List.of(
                    server.command("cp", sandbox.id() + ":" + OpenStreams.LARGE_FILE, "-")
                            .start(),
                    server.command("cp", sandbox.id() + ":/tmp/large", "-").start(),
                    server.command("exec", sandbox.id(), "--", "sh", "-c", "echo; sleep 1000")
                            .start());
            try (BufferedReader printed = forward.inputReader(UTF_8)) {
                int port = Integer.parseInt(printed.readLine().replaceFirst(".*:(\\d+) -> .*", "$1"));
                try (Socket cutByItsServer = request(port, "/unframed?reset");
                        Socket cutByForwardsEnd = request(port, "/unframed?hang")) {
                    assertReset(cutByItsServer);
                    assertThat(cutByForwardsEnd.getInputStream().read()).isNotNegative();
                    forward.destroyForcibly().waitFor();
                    assertReset(cutByForwardsEnd);
                }

                for (Process reader : readers) {
                    assertThat(reader.getInputStream().read()).isNotNegative();
                }
                sandbox.delete();
                for (Process reader : readers) {
                    reader.getInputStream().transferTo(OutputStream.nullOutputStream());
                    assertThat(reader.getErrorStream()).asString(UTF_8).contains("firepit: ");
                    assertThat(reader.waitFor()).isNotZero();
                }
            } finally {
                forward.destroyForcibly();
                readers.forEach(Process::destroyForcibly);
            }
        }
    }

    @Test
    void aFileThatShrinksWhileItIsReadBreaksItsDownload(LabSandbox sandbox) throws IOException {
        String file = sandbox.newFolder() + "/file";
        sandbox.run("truncate", "-s", "2G", file);
        LabClient api = sandbox.api();
        try (InputStream body = api.send(api.request(sandbox.path("/files?path=" + file)), BodyHandlers.ofInputStream())
                .body()) {
            assertThat(body.read()).isZero();
            sandbox.run("truncate", "-s", "0", file);
            assertThatIOException().isThrownBy(() -> body.transferTo(OutputStream.nullOutputStream()));
        }
        // The kernel's files are often shorter than their stated size, and are whole all the same.
        assertThat(sandbox.download("/sys/class/net/lo/mtu")).asString(UTF_8).isEqualTo("65536\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "https"})
    void aWholeDownloadEndsInGoodOrderWhereOnlyTheCloseMarksItsEnd(String scheme, LabSandbox sandbox) {
        String file = sandbox.newFolder() + "/file";
        sandbox.run("truncate", "-s", "8M", file);
        String url = sandbox.api().uri(sandbox.path("/files?path=" + file)).toString();
        String key = "Authorization: Bearer " + sandbox.api().key();
        CommandResult curl =
                CommandResult.of("curl", "-sSfk", "--http1.0", "-H", key, url.replaceFirst("^http", scheme));
        assertThat(curl.exitCode()).as(curl.stderr()).isZero();
        assertThat(curl.stdoutBytes().length).isEqualTo(8 << 20);
    }

    private static Socket request(int port, String path) throws IOException {
        var socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout((int) Deadlines.STEP.toMillis());
        socket.getOutputStream().write(("GET " + path + " HTTP/1.1\r\n\r\n").getBytes(UTF_8));
        return socket;
    }

    private static void assertReset(Socket socket) {
        assertThatThrownBy(() -> socket.getInputStream().readAllBytes()).isInstanceOf(SocketException.class);
    }

    /** Gives the status that the socket closes with, which is 1006 if it just breaks. */
    private static CompletableFuture<Integer> openSocket(LabSandbox sandbox, String route) throws Exception {
        var closed = new CompletableFuture<Integer>();
        var listener = new WebSocket.Listener() {
            @Override
            public @Nullable CompletionStage<?> onClose(WebSocket from, int status, String reason) {
                closed.complete(status);
                return null;
            }

            @Override
            public void onError(WebSocket from, Throwable failure) {
                closed.complete(1006);
            }
        };
        LabClient api = sandbox.api();
        api.http()
                .newWebSocketBuilder()
                .header("Authorization", "Bearer " + api.key())
                .buildAsync(URI.create(api.uri(sandbox.path(route)).toString().replaceFirst("^http", "ws")), listener)
                .get(Deadlines.STEP.toMillis(), MILLISECONDS);
        return closed;
    }
}
