package dev.firepit.sandbox.history;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.ProcessRpc;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The record of what was done to a sandbox. */
@ExtendWith(Lab.class)
class HistoryIT {
    /** The values of those of these fields that the line has. */
    private static String fields(JsonNode line, String... pointers) {
        return Stream.of(pointers)
                .map(line::at)
                .filter(value -> !value.isMissingNode())
                .map(value -> value.isArray() ? value.toString() : value.asText())
                .collect(Collectors.joining(" "));
    }

    private static List<JsonNode> commands(LabSandbox sandbox) {
        return sandbox.api().items(sandbox.path("/commands?limit=1000"));
    }

    private static List<String> outcomes(LabSandbox sandbox) {
        return commands(sandbox).stream()
                .map(line -> fields(line, "/state", "/exitCode", "/error"))
                .toList();
    }

    private static JsonNode callTool(LabClient api, String tool, Map<String, Object> arguments) {
        var params = Map.of("name", tool, "arguments", arguments);
        var message = Map.of("jsonrpc", "2.0", "id", 1, "method", "tools/call", "params", params);
        return api.send(api.requestAtRoot("POST", "/mcp", message)).expect(200).json();
    }

    private static void callTool(LabSandbox sandbox, String tool, Map<String, Object> given) {
        var arguments = new HashMap<>(given);
        arguments.put("sandbox", sandbox.id());
        callTool(sandbox.api(), tool, arguments);
    }

    /** MCP's tools reach only the sandboxes that they made. */
    private static LabSandbox createOverMcp(LabClient api, String template) {
        JsonNode reply = callTool(api, "create_sandbox", Map.of("template", template));
        return api.sandbox(LabClient.parse(reply.at("/result/content/0/text").asText())
                .path("sandbox")
                .asText());
    }

    @Test
    void commandsFromEveryApiAreListedWithoutTheirVariablesOrInput(LabServer server) {
        try (var sandbox = createOverMcp(server.api(), "base")) {
            sandbox.exec(Map.of(
                    "argv", List.of("sh", "-c", "sleep 0.3; exit 3"),
                    "user", "root",
                    "cwd", "/tmp",
                    "env", Map.of("TOKEN", "hush-2"),
                    "stdin", "hush-3"));
            try (var events = EventReader.exec(sandbox, Map.of("argv", List.of("echo", "streamed")))) {
                events.until("exit");
            }
            var process = Map.of("cmd", "/bin/echo", "args", List.of("e2b"), "envs", Map.of("TOKEN", "hush-4"));
            try (var rpc = new ProcessRpc(server, sandbox, "Start", Map.of("process", process))) {
                rpc.finish();
            }
            callTool(sandbox, "run_command", Map.of("command", "exit 4"));
            sandbox.api().post(sandbox.path("/exec"), Map.of("argv", List.of("true"), "user", "nobody-here"));
            sandbox.run("echo", "x".repeat(5000));

            List<JsonNode> lines = commands(sandbox);
            assertThat(lines.subList(0, 5))
                    .map(line -> fields(line, "/via", "/argv", "/user", "/cwd", "/state", "/exitCode", "/error"))
                    .containsExactly(
                            "api [\"sh\",\"-c\",\"sleep 0.3; exit 3\"] root /tmp exited 3",
                            "api [\"echo\",\"streamed\"] user exited 0",
                            "e2b [\"/bin/echo\",\"e2b\"] user exited 0",
                            "mcp [\"/bin/bash\",\"-l\",\"-c\",\"--\",\"exit 4\"] user exited 4",
                            "api [\"true\"] nobody-here not_started unknown_user");
            assertThat(lines.getFirst().path("durationMillis").asLong()).isGreaterThanOrEqualTo(300);
            assertThat(lines.get(5).path("truncated").asBoolean()).isTrue();
            assertThat(lines.get(5).at("/argv/1").asText()).hasSize(4096 - "echo ".length());
            // E2B's clients send the sandbox's token, and no key.
            assertThat(lines)
                    .map(line -> line.at("/cause/keyId").isTextual())
                    .containsExactly(true, true, false, true, true, true);
            assertThat(sandbox.api().get(sandbox.path("/history")).text()).doesNotContain("hush");
        }
    }

    @Test
    void oneTimelineOutlivesARollbackAndADeleteUntilItIsErased(LabServer server, @TempDir Path folder)
            throws IOException {
        try (var tenant = LabTenant.make(server.api())) {
            LabClient api = tenant.api();
            LabSandbox sandbox = createOverMcp(api, "base");
            String checkpoint = sandbox.checkpoint(Map.of());
            sandbox.upload("a.txt", "abc".getBytes(UTF_8));
            api.post(sandbox.path("/files/move?path=a.txt&to=b.txt")).expect(204);
            api.delete(sandbox.path("/files?path=a.txt")).expect(404);
            Files.writeString(folder.resolve("c.txt"), "c");
            byte[] tar =
                    CommandResult.of("tar", "-C", folder.toString(), "-c", ".").stdoutBytes();
            api.put(sandbox.path("/files/archive?path=in"), tar).expect(204);
            callTool(sandbox, "write_file", Map.of("path", "/tmp/d\n\u001b[2J", "content", "d"));
            sandbox.exec(Map.of("argv", List.of("getent", "ahostsv4", "refused.test.")));
            sandbox.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            api.delete(sandbox.path("/history")).problem(409, "wrong_state");
            sandbox.delete();

            List<JsonNode> lines = api.items(sandbox.path("/history"));
            assertThat(lines)
                    .map(line -> fields(
                            line,
                            "/type",
                            "/cause/type",
                            "/cause/keyName",
                            "/event/kind",
                            "/file/action",
                            "/file/size",
                            "/file/names",
                            "/file/error",
                            "/command/exitCode",
                            "/network/decision",
                            "/network/host"))
                    .containsSubsequence(
                            "event request first created",
                            "event request first checkpointed",
                            "file request first write 3",
                            "file request first move",
                            "file request first remove file_not_found",
                            "file request first unpack [\"c.txt\"]",
                            "file request first write 1",
                            "command request first 0",
                            "network guest refused refused.test",
                            "event request first rolled_back",
                            "event request first deleted");
            assertThat(pagesOfTwo(sandbox, false)).isEqualTo(lines);
            assertThat(pagesOfTwo(sandbox, true)).isEqualTo(lines.reversed());
            api.get(sandbox.path("/history?type=files")).problem(400, "invalid_request");
            server.api().get(sandbox.path("/history")).problem(404, "sandbox_not_found");

            ProcessBuilder print = server.command("history", sandbox.id(), "--type", "file,command");
            print.environment().put("FIREPIT_TENANT", tenant.name());
            assertThat(CommandResult.of(print, new byte[0], Deadlines.STEP)
                            .succeeded()
                            .stdout())
                    .hasLineCount(6)
                    .contains("write '/tmp/d\\n\\x1b[2J'", "] getent ahostsv4 refused.test.");

            tenant.withScope("use").delete(sandbox.path("/history")).problem(403, "forbidden");
            api.delete(sandbox.path("/history")).expect(204);
            api.get(sandbox.path("/history")).problem(404, "sandbox_not_found");
            api.get(sandbox.path("/egress")).problem(404, "sandbox_not_found");
        }
    }

    private static List<JsonNode> pagesOfTwo(LabSandbox sandbox, boolean newestFirst) {
        var lines = new ArrayList<JsonNode>();
        String cursor = "";
        do {
            JsonNode page = sandbox.api()
                    .get(sandbox.path("/history?limit=2&newestFirst=" + newestFirst + cursor))
                    .expect(200)
                    .json();
            page.path("items").forEach(lines::add);
            cursor = page.has("next") ? "&cursor=" + page.path("next").asText() : "";
        } while (!cursor.isEmpty() && lines.size() < 100);
        return lines;
    }

    @Test
    void aBackgroundCommandsExitIsLearnedWithoutAnyoneWaitingForIt(LabClient api) {
        try (var sandbox = api.create()) {
            String checkpoint = sandbox.checkpoint(Map.of());
            sandbox.start("sleep", "600");
            int pid = sandbox.start("sh", "-c", "exit 5");
            sandbox.sh("while [ -e /proc/%d ]; do sleep 0.1; done; sleep 1".formatted(pid));
            List<JsonNode> lines = commands(sandbox);
            assertThat(outcomes(sandbox)).containsExactly("running", "exited 5", "exited 0");
            // It is the time until the exit, and not until the host asked.
            assertThat(lines.get(1).path("durationMillis").asLong(-1))
                    .isBetween(
                            0L,
                            millisBetweenStarts(lines)
                                    + lines.get(2).path("durationMillis").asLong()
                                    - 900);

            sandbox.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            pid = sandbox.start("sh", "-c", "exit 6");
            sandbox.sh("while [ -e /proc/%d ]; do sleep 0.1; done".formatted(pid));
            sandbox.delete();
            assertThat(outcomes(sandbox)).containsExactly("unknown", "exited 5", "exited 0", "exited 6", "exited 0");
        }
    }

    private static long millisBetweenStarts(List<JsonNode> lines) {
        return Duration.between(
                        Instant.parse(lines.get(1).path("time").asText()),
                        Instant.parse(lines.get(2).path("time").asText()))
                .toMillis();
    }

    @Test
    void anExpiryDoesNotLookLikeADelete(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            LabSandbox sandbox = tenant.api().create(Map.of("ttlSeconds", 1));
            eventually().until(() -> tenant.api().get(sandbox.path("")).status() == 404);
            assertThat(tenant.api().items("/events"))
                    .map(event -> fields(event, "/kind", "/cause/type", "/cause/keyName"))
                    .containsExactly("created request first", "deleted expiry");
        }
    }

    @Test
    @Tag("long")
    void cellsAreListedWithHowTheyEnded(LabServer server) {
        // Under emulation, the first boot can outlast a request.
        ProcessBuilder boot = server.command("run", "--template", "code-interpreter-v1", "--", "true");
        CommandResult.of(boot, new byte[0], Deadlines.BOOT).succeeded();
        try (var sandbox = createOverMcp(server.api(), "code-interpreter-v1")) {
            callTool(sandbox, "run_code", Map.of("code", "x = 6"));
            callTool(sandbox, "run_code", Map.of("code", "x / 0"));
            callTool(sandbox, "run_code", Map.of("code", "while True: pass", "timeoutSeconds", 3));
            eventually()
                    .untilAsserted(() -> assertThat(commands(sandbox))
                            .map(line -> fields(
                                    line, "/type", "/cause/type", "/via", "/code", "/state", "/exitCode", "/error"))
                            .containsExactly(
                                    "cell request mcp x = 6 exited 0",
                                    "cell request mcp x / 0 exited 1 ZeroDivisionError",
                                    "cell request mcp while True: pass interrupted"));
        }
    }

    @Test
    @Tag("long")
    void aCommandThatOutlivesAKilledServerGetsItsExit(SpareServer spare) {
        try (var sandbox = spare.server().api().create()) {
            var command = Map.of("shell", "until [ -e /tmp/go ]; do sleep 0.1; done; exit 7");
            try (var events = EventReader.exec(sandbox, command)) {
                events.until("start");
                assertThat(outcomes(sandbox)).containsExactly("running");
                spare.server().kill();
            }
            spare.server().restart();
            sandbox.upload("/tmp/go", new byte[0]);
            eventually().untilAsserted(() -> assertThat(outcomes(sandbox)).containsExactly("exited 7"));
        }
    }

    @Test
    @Tag("long")
    void anUploadThatAKilledServerNeverEndedHasItsLine(SpareServer spare) throws IOException {
        LabServer server = spare.server();
        LabSandbox sandbox = server.api().create();
        Supplier<List<String>> states = () -> server.api().items(sandbox.path("/history?type=file")).stream()
                .map(line -> line.at("/file/state").asText())
                .toList();
        try (var body = new PipedOutputStream();
                var content = new PipedInputStream(body, 1 << 20)) {
            body.write(new byte[1 << 19]);
            var request = server.api()
                    .requestAtRoot("PUT", "/api/v1" + sandbox.path("/files?path=slow"), new byte[0])
                    .PUT(BodyPublishers.ofInputStream(() -> content));
            var _ = CompletableFuture.runAsync(() -> server.api().send(request), Thread::startVirtualThread);
            eventually().until(() -> states.get().equals(List.of("running")));
            server.kill();
        }
        server.restart();
        assertThat(states.get()).containsExactly("unknown");
        sandbox.delete();
    }

    @Test
    @Tag("long")
    void aHistoryKeepsToItsLimitsAndThenExpires(SpareServer spare) throws Throwable {
        var settings = Map.of(
                "FIREPIT_HISTORY_LINES", "3",
                "FIREPIT_HISTORY_TEXT_LENGTH", "0",
                "FIREPIT_HISTORY_KEEP_SECONDS", "1",
                "FIREPIT_EVENTS_KEPT", "1");
        spare.withSettings(settings, () -> {
            LabClient api = spare.server().api();
            try (var sandbox = api.create()) {
                sandbox.pause();
                sandbox.resume();
                sandbox.run("echo", "private");
                eventually().until(() -> api.items("/events").size() == 1);
                eventually()
                        .untilAsserted(() -> assertThat(api.items(sandbox.path("/history")))
                                .map(line -> fields(line, "/event/kind", "/command/argv", "/command/truncated"))
                                .containsExactly("paused", "running", "[] true"));
                sandbox.delete();
                eventually().until(() -> api.get(sandbox.path("/history")).status() == 404);
            }
        });
    }
}
