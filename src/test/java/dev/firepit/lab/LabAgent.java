package dev.firepit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;

/** An API key with the scope {@code agent}, and a client for its MCP tools. Closing revokes the key. */
public record LabAgent(LabClient owner, String id, String key) implements AutoCloseable {
    public static LabAgent make(LabClient owner, Map<String, ?> network) {
        JsonNode created = owner.post("/keys", Map.of("name", "agent", "scope", "agent", "network", network))
                .expect(201)
                .json();
        return new LabAgent(
                owner, created.path("id").asText(), created.path("key").asText());
    }

    /** The API path of its network policy. */
    public String policyPath() {
        return "/keys/" + id + "/network";
    }

    /** Calls an MCP tool that must succeed, and returns the JSON of its answer. */
    public JsonNode call(String tool, Map<String, ?> arguments) {
        LabClient api = owner.withKey(key);
        var params = Map.of("name", tool, "arguments", arguments);
        var message = Map.of("jsonrpc", "2.0", "id", 1, "method", "tools/call", "params", params);
        JsonNode result = api.send(api.requestAtRoot("POST", "/mcp", message))
                .expect(200)
                .json()
                .path("result");
        assertThat(result.path("isError").asBoolean()).as("%s", result).isFalse();
        return LabClient.parse(result.at("/content/0/text").asText());
    }

    /** Creates a sandbox over MCP. The returned handle uses the owner's key. */
    public LabSandbox create() {
        return owner.sandbox(call("create_sandbox", Map.of()).path("sandbox").asText());
    }

    @Override
    public void close() {
        owner.delete("/keys/" + id).expect(204);
    }
}
