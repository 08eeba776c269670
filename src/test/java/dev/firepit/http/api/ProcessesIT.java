package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import java.io.ByteArrayInputStream;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Background commands: their input, output and signals. */
@ExtendWith(Lab.class)
class ProcessesIT {
    private final LabSandbox sandbox;
    private final LabClient api;

    ProcessesIT(LabSandbox sandbox) {
        this.sandbox = sandbox;
        this.api = sandbox.api();
    }

    @Test
    void backgroundProcessIsListedAndTakesASignal() {
        String process =
                start(sandbox, script("trap 'echo caught; exit 5' USR1; echo ready; while :; do sleep 1; done"));
        JsonNode running = api.get(sandbox.path(process)).expect(200).json();

        assertThat(running.path("running").asBoolean()).isTrue();
        assertThat(running.path("user").asText()).isEqualTo("user");
        assertThat(running.path("argv").path(0).asText()).isEqualTo("sh");
        assertThat(running.has("exitCode")).isFalse();
        assertThat(api.get(sandbox.path("/processes")).json().path("items").findValues("pid"))
                .contains(running.path("pid"));
        try (var events = EventReader.get(sandbox, process + "/output")) {
            events.untilPrinted("stdout", "ready");
            api.post(sandbox.path(process + "/signal"), Map.of("signal", "SIGUSR1"))
                    .expect(204);

            assertThat(events.until("exit").path("exitCode").asInt()).isEqualTo(5);
            assertThat(events.text("stdout")).isEqualTo("ready\ncaught\n");
        }
        JsonNode ended = api.get(sandbox.path(process)).json();
        assertThat(ended.path("running").asBoolean(true)).isFalse();
        assertThat(ended.path("exitCode").asInt()).isEqualTo(5);
    }

    @Test
    void killEndsDescendantsEvenThoseThatLeftTheSession() {
        String process = start(sandbox, script("sleep 301 & (setsid sleep 302 &); wait"));
        eventually().untilAsserted(() -> assertThat(commandLines()).contains("sleep 301", "sleep 302"));

        api.delete(sandbox.path(process)).expect(204);

        try (var events = EventReader.get(sandbox, process + "/output")) {
            JsonNode exit = events.until("exit");
            assertThat(exit.path("exitCode").asInt()).isEqualTo(137);
            assertThat(exit.path("signal").asText()).isEqualTo("SIGKILL");
        }
        eventually().untilAsserted(() -> assertThat(commandLines()).doesNotContain("sleep 301", "sleep 302"));
    }

    @Test
    void outputResumesFromAnOffset() {
        String process = start(sandbox, Map.of("argv", List.of("cat"), "openStdin", true));
        api.post(sandbox.path(process + "/stdin"), "0123456789").expect(204);
        try (var events = EventReader.get(sandbox, process + "/output")) {
            events.untilPrinted("stdout", "0123456789");
        }
        api.post(sandbox.path(process + "/stdin"), "abc").expect(204);
        api.post(sandbox.path(process + "/stdin?close=true")).expect(204);

        try (var events = EventReader.get(sandbox, process + "/output?offset=7")) {
            events.until("exit");
            assertThat(events.text("stdout")).isEqualTo("789abc");
            assertThat(events.seen("stdout").getFirst().path("offset").asLong()).isEqualTo(7);
        }
    }

    @Test
    void outputThatNoLongerFitsIsReportedAsAGap() {
        int total = 12 << 20;
        String process = start(sandbox, script("head -c %d /dev/zero; printf end".formatted(total - 3)));
        eventually().until(() -> api.get(sandbox.path(process)).json().has("exitCode"));

        try (var events = EventReader.get(sandbox, process + "/output")) {
            JsonNode gap = events.until("gap");
            events.until("exit");

            assertThat(gap.path("from").asLong(-1)).isZero();
            assertThat(events.seen("stdout").getFirst().path("offset")).isEqualTo(gap.path("to"));
            assertThat(gap.path("to").asLong() + events.bytes("stdout").length).isEqualTo(total);
            assertThat(events.text("stdout")).endsWith("end");
        }
    }

    @Test
    void backgroundProcessGetsItsStdinText() {
        String process = start(sandbox, Map.of("argv", List.of("wc", "-c"), "stdin", "x".repeat(1_000_000)));

        try (var events = EventReader.get(sandbox, process + "/output")) {
            events.until("exit");
            assertThat(events.text("stdout")).isEqualTo("1000000\n");
        }
    }

    @Test
    void stdinTextOutlastsASuspendOnAPipeAndOnATerminal() {
        var argv = List.of("sh", "-c", "until [ -e go ]; do sleep 0.2; done; echo \"got $(wc -c).\"");
        String text = "line\n".repeat(40_000) + "end";
        try (var own = api.create()) {
            String piped = start(own, Map.of("argv", argv, "stdin", text));
            String empty = start(own, Map.of("argv", argv, "stdin", ""));
            String typed = start(own, Map.of("argv", argv, "stdin", text, "pty", Map.of("cols", 80, "rows", 24)));
            own.suspend();
            own.resume();
            own.run("touch", "go");

            Map.of(piped, "got 200003.", empty, "got 0.", typed, "got 200003.").forEach((process, expected) -> {
                try (var events = EventReader.get(own, process + "/output")) {
                    events.until("exit");
                    assertThat(events.text("stdout") + events.text("pty")).contains(expected);
                }
            });
        }
    }

    @Test
    void stdinBodyHasNoSizeLimit() {
        String process = start(sandbox, Map.of("argv", List.of("wc", "-c"), "openStdin", true));

        api.send(api.request(sandbox.path(process + "/stdin?close=true"))
                        .POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(new byte[12_000_000]))))
                .expect(204);

        try (var events = EventReader.get(sandbox, process + "/output")) {
            events.until("exit");
            assertThat(events.text("stdout")).isEqualTo("12000000\n");
        }
    }

    @Test
    void backgroundTerminalCanBeResized() {
        String process = start(
                sandbox,
                Map.of(
                        "argv", List.of("sh", "-c", "stty size; read line; stty size"),
                        "pty", Map.of("cols", 80, "rows", 24)));
        try (var events = EventReader.get(sandbox, process + "/output")) {
            events.untilPrinted("pty", "24 80");

            api.post(sandbox.path(process + "/resize"), Map.of("cols", 132, "rows", 50))
                    .expect(204);
            api.post(sandbox.path(process + "/stdin"), "\n").expect(204);

            events.until("exit");
            assertThat(events.text("pty")).contains("50 132");
        }
    }

    @Test
    void guestThatUsesAllItsCpuAndMemoryStillAnswers() {
        try (var own = api.create()) {
            String loops =
                    start(own, script("for i in 1 2 3 4 5 6 7 8; do while :; do :; done & done; echo busy; wait"));
            try (var events = EventReader.get(own, loops + "/output")) {
                events.untilPrinted("stdout", "busy");
            }
            assertThat(api.get(own.path("/processes")).expect(200).json().path("items"))
                    .isNotEmpty();
            api.delete(own.path(loops)).expect(204);

            String allocator = start(own, Map.of("argv", List.of("tail", "/dev/zero")));
            eventually()
                    .atMost(Deadlines.BOOT)
                    .until(() -> api.get(own.path(allocator)).expect(200).json().has("exitCode"));

            assertThat(api.get(own.path(allocator)).json().path("exitCode").asInt())
                    .isNotZero();
            assertThat(own.run("echo", "alive")).isEqualTo("alive\n");
        }
    }

    private static Map<String, Object> script(String script) {
        return Map.of("argv", List.of("sh", "-c", script));
    }

    /** Returns the process's path within its sandbox. */
    private String start(LabSandbox target, Object command) {
        return "/processes/"
                + api.post(target.path("/processes"), command)
                        .expect(201)
                        .json()
                        .path("pid");
    }

    private List<String> commandLines() {
        return sandbox.run("ps", "-eo", "args").lines().toList();
    }
}
