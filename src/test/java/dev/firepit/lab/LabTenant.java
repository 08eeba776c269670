package dev.firepit.lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** A tenant for one test, and a client with its admin key. Closing deletes the tenant and all that it owns. */
public record LabTenant(LabClient operator, String name, LabClient api) implements AutoCloseable {
    public static LabTenant make(LabClient operator) {
        return make(operator, Map.of());
    }

    public static LabTenant make(LabClient operator, Map<String, Integer> quota) {
        String name = "t-" + UUID.randomUUID();
        operator.post("/tenants", Map.of("name", name, "quota", quota)).expect(201);
        var request = operator.request("POST", "/keys", Map.of("name", "first", "scope", "admin"))
                .header("Firepit-Tenant", name);
        return new LabTenant(
                operator,
                name,
                operator.withKey(
                        operator.send(request).expect(201).json().path("key").asText()));
    }

    /** Makes another key, and returns its document. */
    public JsonNode newKey(Map<String, Object> request) {
        return api.post("/keys", request).expect(201).json();
    }

    public LabClient withScope(String scope) {
        return api.withKey(
                newKey(Map.of("name", scope, "scope", scope)).path("key").asText());
    }

    public int storedMib() {
        return api.get("/whoami").json().at("/tenant/usage/storedMib").asInt();
    }

    public void setQuota(Map<String, Integer> quota) {
        operator.patch("/tenants/" + name, Map.of("quota", quota)).expect(200);
    }

    @Override
    public void close() {
        for (String kind : List.of("/sandboxes", "/checkpoints", "/builds", "/secrets")) {
            api.items(kind)
                    .forEach(item -> api.delete(kind + "/"
                                    + item.path("id").asText(item.path("name").asText()))
                            .expect(204));
        }
        for (var volumes = api.items("/volumes"); !volumes.isEmpty(); volumes = api.items("/volumes")) {
            volumes.forEach(volume -> new LabVolume(api, volume.path("name").asText()).close());
        }
        operator.delete("/tenants/" + name).expect(204);
    }
}
