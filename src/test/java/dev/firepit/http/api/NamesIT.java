package dev.firepit.http.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Sandboxes' names, and changes to their labels. */
@ExtendWith(Lab.class)
class NamesIT {
    @Test
    void aNameStandsForTheIdWithinItsTenantUntilItIsChanged(LabClient operator) {
        try (var tenant = LabTenant.make(operator);
                var other = LabTenant.make(operator)) {
            LabClient api = tenant.api();
            LabSandbox sandbox =
                    api.create(Map.of("name", "web", "labels", Map.of("a", "1", "b", "2", "firepit.x", "y")));
            LabSandbox named = api.sandbox("web");
            assertThat(named.sh("hostname").strip()).isEqualTo(sandbox.id());
            assertThat(api.get(named.path("/ports/80")).json())
                    .isEqualTo(api.get(sandbox.path("/ports/80")).json());
            assertThat(api.items("/sandboxes?lineage=web")).containsExactly(named.get());
            other.api().get(named.path("")).problem(404, "sandbox_not_found");
            api.post("/sandboxes", Map.of("name", "web")).problem(409, "name_taken");
            for (String bad : List.of("", "Web", "-x", "a.b", "a/b", "wéb", "x".repeat(64), sandbox.id())) {
                assertThat(api.post("/sandboxes", Map.of("name", bad))
                                .problem(400, "invalid_request")
                                .path("field")
                                .asText())
                        .isEqualTo("name");
            }

            JsonNode changed = api.patch(named.path(""), "{\"name\": \"app\", \"labels\": {\"a\": null, \"c\": \"3\"}}")
                    .expect(200)
                    .json();
            assertThat(changed.path("labels"))
                    .isEqualTo(LabClient.parse("{\"b\": \"2\", \"c\": \"3\", \"firepit.x\": \"y\"}"));
            assertThat(api.items("/sandboxes?label=c=3&label=b=2"))
                    .containsExactly(api.sandbox("app").get());
            assertThat(api.items("/sandboxes?label=a=1")).isEmpty();
            api.get(named.path("")).problem(404, "sandbox_not_found");
            assertThat(api.items("/events").getLast().path("detail").asText()).isEqualTo("name, labels");
            for (String labels :
                    List.of("\"firepit.x\": null", "\"firepit.mcp.key\": \"k\"", "\"a=b\": \"c\"", "\"a\": 1")) {
                api.patch(sandbox.path(""), "{\"name\": null, \"labels\": {" + labels + "}}")
                        .problem(400, "invalid_request");
            }
            assertThat(sandbox.get()).isEqualTo(changed);
            assertThat(api.patch(sandbox.path(""), "{\"name\": null}").json().has("name"))
                    .isFalse();
        }
    }

    @Test
    void mcpTakesNamesOfTheKeysOwnSandboxesAndForksGetTheirOwn(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            LabClient agent = tenant.withScope("agent");
            call(agent, "create_sandbox", Map.of("name", "job"));
            assertThat(call(agent, "fork", Map.of("sandbox", "job"))).contains("\"name\":\"job-1\"");
            assertThat(call(tenant.withScope("agent"), "delete_sandbox", Map.of("sandbox", "job-1")))
                    .startsWith("sandbox_not_found");
            call(agent, "delete_sandbox", Map.of("sandbox", "job"));
            assertThat(namesIn(tenant.api())).containsExactly("job-1");
        }
    }

    @Test
    @Tag("long")
    void racingCreatesAndForksNeverShareAName(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            LabClient api = tenant.api();
            assertThat(IntStream.range(0, 3).parallel().mapToObj(_ -> api.post("/sandboxes", Map.of("name", "web"))))
                    .map(Reply::status)
                    .containsExactlyInAnyOrder(201, 409, 409);
            LabSandbox parent = api.sandbox("web");
            IntStream.range(0, 2).parallel().forEach(_ -> parent.fork(Map.of()));
            parent.fork(Map.of("name", "try", "count", 2));
            parent.fork(Map.of("name", "try"));
            api.post(parent.path("/fork"), Map.of("name", "try")).problem(409, "name_taken");
            assertThat(namesIn(api)).containsExactlyInAnyOrder("web", "web-1", "web-2", "try-1", "try-2", "try");

            var repeated =
                    api.request("POST", "/sandboxes", Map.of("name", "once")).header("Idempotency-Key", "k");
            assertThat(api.send(repeated).json().path("id"))
                    .isEqualTo(api.send(repeated).expect(201).json().path("id"));
            api.send(api.request("POST", "/sandboxes", Map.of("name", "twice")).header("Idempotency-Key", "k"))
                    .problem(409, "idempotency_key_reused");
        }
    }

    @Test
    @Tag("long")
    void commandsTakeAName(LabServer server, @TempDir Path folder) {
        String id = server.cli("create", "--name", "my_box", "--label", "a=1")
                .succeeded()
                .stdout()
                .strip();
        try (var sandbox = server.api().sandbox(id)) {
            assertThat(server.cli("exec", "my_box", "--", "hostname")
                            .succeeded()
                            .stdout()
                            .strip())
                    .isEqualTo(id);
            server.cli("cp", "my_box:/etc/passwd", folder.toString()).succeeded();
            assertThat(folder.resolve("passwd")).content().contains("root");
            server.cli("update", "my_box", "--name", "my-box", "--label", "b=2", "--remove-label", "a")
                    .succeeded();
            assertThat(server.cli("ls", "--label", "b=2").stdout()).containsPattern(id + " +my-box +running .* b=2\n");
            String checkpoint =
                    server.cli("checkpoint", "my-box").succeeded().stdout().strip();
            assertThat(server.api().sandbox("my-box").checkpoints())
                    .isEqualTo(sandbox.checkpoints())
                    .hasSize(1);
            assertThat(server.cli("rm", "my-box").succeeded().stderr()).contains("checkpoint rm " + checkpoint);
            server.api().delete("/checkpoints/" + checkpoint).expect(204);
        }
    }

    private static List<String> namesIn(LabClient api) {
        return api.items("/sandboxes").stream()
                .map(item -> item.path("name").asText())
                .toList();
    }

    private static String call(LabClient agent, String tool, Map<String, String> arguments) {
        var message = Map.of(
                "jsonrpc",
                "2.0",
                "id",
                1,
                "method",
                "tools/call",
                "params",
                Map.of("name", tool, "arguments", arguments));
        return agent.send(agent.requestAtRoot("POST", "/mcp", message))
                .expect(200)
                .json()
                .at("/result/content/0/text")
                .asText();
    }
}
