package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.NodeTests;
import dev.firepit.lab.SpareServer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The MCP endpoint and its tools. */
@ExtendWith(Lab.class)
@Tag("heavy")
class McpIT {
    private static final String PING = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}";

    @Test
    void theOfficialClientsUseEveryTool(LabServer server) {
        NodeTests.run(server, "mcp.test.js", 9, Map.of());
    }

    @Test
    void anAgentGetsTheNetworkAndSecretsOfItsKeyAndNoMore(Internet internet) {
        NodeTests.run(internet.server(), "mcp-network.test.js", 2, Map.of());
        assertThat(internet.takeEvents("http"))
                .map(seen -> seen.at("/headers/authorization").asText())
                .containsExactly("Bearer granted-value", "Bearer granted-value");
    }

    @Test
    @Tag("long")
    void cellsKeepTheirVariablesAndPlotsAreImages(LabServer server) {
        // Under emulation, the template's first use can take longer than the server lets an MCP client wait.
        ProcessBuilder boot = server.command("run", "--template", "code-interpreter-v1", "--", "true");
        CommandResult.of(boot, new byte[0], Deadlines.BOOT).succeeded();
        NodeTests.run(server, "mcp-cells.test.js", 1, Map.of());
    }

    @Test
    void aCommandThatASuspendCutsOffGivesWhatItPrintedAndSaysThatMoreIsMissing(LabClient api) {
        String created =
                callTool(api, "create_sandbox", Map.of()).at("/content/0/text").asText();
        try (var sandbox = api.sandbox(LabClient.parse(created).path("sandbox").asText())) {
            var arguments = Map.of("sandbox", sandbox.id(), "command", "echo so far; sleep 600", "timeoutSeconds", 900);
            var result = CompletableFuture.supplyAsync(() -> callTool(api, "run_command", arguments));
            Deadlines.eventually()
                    .until(() -> api.get(sandbox.path("/processes")).json().findValues("outputBytes").stream()
                            .anyMatch(bytes -> bytes.asInt() == "so far\n".length()));
            sandbox.suspend();

            assertThat(result.join().path("isError").asBoolean()).isTrue();
            assertThat(result.join().path("content").toString()).contains("so far", "its output is incomplete");
        }
    }

    private static JsonNode callTool(LabClient api, String tool, Map<String, ?> arguments) {
        var params = Map.of("name", tool, "arguments", arguments);
        var call = Map.of("jsonrpc", "2.0", "id", 1, "method", "tools/call", "params", params);
        return api.send(api.requestAtRoot("POST", "/mcp", call))
                .expect(200)
                .json()
                .path("result");
    }

    @Test
    void whatIsNoMessageOrHasNoKeyIsRefused(LabClient api) {
        assertThat(api.send(api.requestAtRoot("POST", "/mcp", PING))
                        .expect(200)
                        .json()
                        .has("result"))
                .isTrue();
        api.send(api.withKey("wrong").requestAtRoot("POST", "/mcp", PING).setHeader("Authorization", "Bearer wrong"))
                .problem(401, "unauthorized");
        api.send(api.requestAtRoot("GET", "/mcp", "")).problem(405, "method_not_allowed");
        api.send(api.requestAtRoot("POST", "/mcp", PING).header("Origin", "https://a.test"))
                .problem(403, "forbidden");
        api.send(api.requestAtRoot("POST", "/mcp", PING).header("MCP-Protocol-Version", "1999"))
                .problem(400, "invalid_request");
        for (String body :
                List.of("", "null", "{", "{}", "[" + PING + "]", "[".repeat(100), PING.replace("1,", "{},"))) {
            api.send(api.requestAtRoot("POST", "/mcp", body)).problem(400, "invalid_request");
        }
        for (String call : List.of(
                "nothing\"", "tools/call\"", "tools/call\",\"params\":7", "tools/call\",\"params\":{\"name\":\"x\"}")) {
            JsonNode answer = api.send(api.requestAtRoot("POST", "/mcp", PING.replace("ping\"", call)))
                    .expect(200)
                    .json();
            assertThat(answer.at("/error/code").asInt())
                    .as("%s: %s", call, answer)
                    .isIn(-32601, -32602);
        }
    }

    @Test
    void aKeyThatStartsTheServerDoesNotBecomeTheOperators(SpareServer spare) {
        LabServer server = spare.server();
        String key = server.cli("key", "create", "agent", "--scope", "agent")
                .succeeded()
                .stdout()
                .strip();
        server.stop();
        ProcessBuilder bridge = server.command("mcp");
        bridge.environment().put("FIREPIT_API_KEY", key);
        try {
            CommandResult run = CommandResult.of(bridge, ("not json\n" + PING + "\r\n").getBytes(UTF_8), Deadlines.BOOT)
                    .succeeded();
            assertThat(run.stdout().lines().map(LabClient::parse))
                    .satisfiesExactly(
                            first -> assertThat(first.at("/error/code").asInt()).isEqualTo(-32700),
                            second -> assertThat(second.has("result")).isTrue());
            server.api().withKey(key).get("/sandboxes").problem(403, "forbidden");
            server.api().get("/sandboxes").expect(200);
        } finally {
            server.cli("down", "--yes").succeeded();
        }
    }
}
