package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Terminals over a WebSocket. */
@ExtendWith(Lab.class)
class TerminalIT {
    private static final Map<String, Integer> SIZE = Map.of("cols", 80, "rows", 24);

    private final LabServer server;
    private final LabSandbox sandbox;

    TerminalIT(LabServer server, LabSandbox sandbox) {
        this.server = server;
        this.sandbox = sandbox;
    }

    @Test
    void loginShellTakesKeysResizesAndInterrupts() throws InterruptedException {
        try (var terminal = new Terminal(sandbox.id(), server.key())) {
            terminal.send(Map.of("pty", SIZE));
            terminal.expect("start");

            terminal.type("stty size; echo $TERM\n");
            terminal.awaitScreen("24 80\r\nxterm");
            terminal.send(Map.of("type", "resize", "cols", 132, "rows", 50));
            terminal.type("stty size; sh -c 'echo asl''eep; exec sleep 600'\n");
            terminal.awaitScreen("50 132\r\nasleep");
            terminal.type("\3");
            terminal.awaitScreen("^C");
            terminal.type("exit $?\n");

            assertThat(terminal.expect("exit").path("exitCode").asInt()).isEqualTo(130);
            JsonNode recorded = sandbox.api()
                    .items(sandbox.path("/commands?newestFirst=true&limit=1"))
                    .getFirst();
            assertThat(recorded.path("via").asText()).isEqualTo("terminal");
            assertThat(recorded.path("exitCode").asInt()).isEqualTo(130);
        }
    }

    @Test
    void largePasteArrivesWhole() throws InterruptedException {
        try (var terminal = new Terminal(sandbox.id(), server.key())) {
            terminal.send(Map.of("pty", SIZE, "shell", "stty raw -echo; echo ready; head -c 400000 | wc -c"));
            terminal.expect("start");
            terminal.awaitScreen("ready");

            for (int i = 0; i < 4; i++) {
                terminal.type("x".repeat(100_000));
            }

            terminal.expect("exit");
            terminal.awaitScreen("400000");
        }
    }

    @Test
    void suspendHangsUpOnlyTheSocketsTerminal() throws InterruptedException {
        var command = Map.of("pty", SIZE, "argv", List.of("sleep", "600"));
        try (var own = server.api().create();
                var terminal = new Terminal(own.id(), server.key())) {
            terminal.send(command);
            String session = own.path("/processes/" + terminal.expect("start").path("pid"));
            String other;
            try (var events = EventReader.exec(own, command)) {
                other = own.path("/processes/" + events.until("start").path("pid"));
                own.suspend();
            }
            own.resume();

            eventually()
                    .untilAsserted(() -> assertThat(
                                    own.api().get(session).json().path("signal").asText())
                            .isEqualTo("SIGHUP"));
            assertThat(own.api().get(other).json().path("running").asBoolean()).isTrue();
        }
    }

    @Test
    void closingTheSocketHangsUp() throws InterruptedException {
        String process;
        try (var terminal = new Terminal(sandbox.id(), server.key())) {
            terminal.send(Map.of("pty", SIZE, "argv", List.of("sleep", "600")));
            process = sandbox.path("/processes/" + terminal.expect("start").path("pid"));
        }

        eventually()
                .untilAsserted(() -> assertThat(
                                sandbox.api().get(process).json().path("signal").asText())
                        .isEqualTo("SIGHUP"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {}                                                | invalid_request   | pty
            {"pty": {"cols": 80, "rows": 24}, "colour": true} | invalid_request   | colour
            {"pty": {"cols": 80, "rows": 24}, "user": "none"} | unknown_user      | none
            """)
    void badCommandEndsWithAnErrorEvent(String command, String code, String named) throws InterruptedException {
        try (var terminal = new Terminal(sandbox.id(), server.key())) {
            terminal.send(command);

            JsonNode error = terminal.expect("error");
            assertThat(error.path("code").asText()).isEqualTo(code);
            assertThat(error.path("detail").asText()).contains(named);
        }
    }

    @Test
    void badResizeEndsWithAnErrorEvent() throws InterruptedException {
        try (var terminal = new Terminal(sandbox.id(), server.key())) {
            terminal.send(Map.of("pty", SIZE, "argv", List.of("sleep", "600")));
            terminal.expect("start");
            terminal.send(Map.of("type", "resize", "cols", 0, "rows", 24));

            assertThat(terminal.expect("error").path("detail").asText()).startsWith("cols:");
        }
    }

    @Test
    void upgradeNeedsTheKeyAndASandbox() {
        assertRefused(sandbox.id(), "wrong", 401);
        assertRefused("nosuchsandbox", server.key(), 404);
    }

    private void assertRefused(String id, String key, int status) {
        assertThatThrownBy(() -> new Terminal(id, key).close())
                .cause()
                .isInstanceOfSatisfying(
                        WebSocketHandshakeException.class,
                        refusal ->
                                assertThat(refusal.getResponse().statusCode()).isEqualTo(status));
    }

    private final class Terminal implements WebSocket.Listener, AutoCloseable {
        private final ByteArrayOutputStream screen = new ByteArrayOutputStream();
        private final StringBuilder partial = new StringBuilder();
        private final BlockingQueue<JsonNode> events = new LinkedBlockingQueue<>();
        private final WebSocket socket;

        Terminal(String id, String key) {
            String url = server.api().uri("/sandboxes/" + id + "/pty").toString();
            socket = server.api()
                    .http()
                    .newWebSocketBuilder()
                    .header("Authorization", "Bearer " + key)
                    .connectTimeout(Deadlines.STEP)
                    .buildAsync(URI.create(url.replaceFirst("^http", "ws")), this)
                    .join();
        }

        void send(Object message) {
            socket.sendText(LabClient.toJson(message), true).join();
        }

        void type(String keys) {
            socket.sendBinary(ByteBuffer.wrap(keys.getBytes(UTF_8)), true).join();
        }

        JsonNode expect(String type) throws InterruptedException {
            JsonNode event = events.poll(Deadlines.STEP.toMillis(), MILLISECONDS);
            assertThat(event).as("an event, after %s", screen).isNotNull();
            assertThat(event.path("type").asText()).as("%s", event).isEqualTo(type);
            return event;
        }

        void awaitScreen(String text) {
            eventually().untilAsserted(() -> assertThat(screen.toString(UTF_8)).contains(text));
        }

        @Override
        public @Nullable CompletionStage<?> onBinary(WebSocket from, ByteBuffer data, boolean last) {
            var bytes = new byte[data.remaining()];
            data.get(bytes);
            screen.writeBytes(bytes);
            from.request(1);
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
            partial.append(text);
            if (last) {
                events.add(LabClient.parse(partial.toString()));
                partial.setLength(0);
            }
            from.request(1);
            return null;
        }

        @Override
        public void close() {
            socket.abort();
        }
    }
}
