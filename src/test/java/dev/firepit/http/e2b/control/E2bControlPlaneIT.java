package dev.firepit.http.e2b.control;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.Reply;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The exact fields, nulls and errors of E2B's control plane, where a REST framework's defaults would differ. */
@ExtendWith(Lab.class)
class E2bControlPlaneIT {
    private final LabClient api;

    E2bControlPlaneIT(LabClient api) {
        this.api = api;
    }

    private Reply call(String method, String path, String body) {
        return api.send(api.requestAtRoot(method, path, body));
    }

    /** The object's field names in order of the alphabet, with a question mark after each that is null. */
    private static String fields(JsonNode object) {
        return object.propertyStream()
                .sorted(Map.Entry.comparingByKey())
                .map(field -> field.getKey() + (field.getValue().isNull() ? "?" : ""))
                .collect(Collectors.joining(" "));
    }

    @Test
    void aSandboxHasEveryRequiredFieldEvenIfItIsNull() {
        String body = """
                {"secure": true, "novelty": null, "volumeMounts": [], "autoResume": {"novelty": 1},
                 "network": {"rules": {"a.test": [{"transform": {"headers": {"X-A": "b"}}}]}}}""";
        Reply created = call("POST", "/sandboxes", body).expect(201);
        try (LabSandbox sandbox = api.sandbox(created.json().path("sandboxID").asText())) {
            assertThat(created.header("Content-Type")).isEqualTo("application/json");
            assertThat(fields(created.json()))
                    .isEqualTo(
                            "alias clientID cpuCount domain envdAccessToken envdVersion memoryMB sandboxID templateID trafficAccessToken?");
            String path = "/sandboxes/" + sandbox.id();
            JsonNode detail = call("GET", path + "?novelty=a;b", "").expect(200).json();
            assertThat(fields(detail))
                    .isEqualTo(
                            "alias allowInternetAccess? clientID cpuCount diskSizeMB domain endAt envdAccessToken envdVersion expiresAt? lifecycle memoryMB metadata network pausedRetentionSeconds? sandboxID startedAt state templateID trafficAccessToken? volumeMounts");
            assertThat(detail.path("startedAt")).isEqualTo(sandbox.get().path("createdAt"));
            assertThat(detail.path("network")).isEqualTo(LabClient.parse("""
                    {"allowPublicTraffic": true, "allowOut": [], "denyOut": [], "httpsPorts": [],
                     "rules": {"a.test": [{"transform": {"headers": {"X-A": "***"}}}]}}"""));
            JsonNode logs = call("GET", path + "/logs", "").expect(200).json();
            assertThat(fields(logs.at("/logEntries/0"))).isEqualTo("fields level message timestamp");
            assertThat(fields(logs.at("/logs/0"))).isEqualTo("line timestamp");
            call("POST", path + "/refreshes", "{\"novelty\": 1}").expect(204);
        }
    }

    @Test
    void aTemplateHasEveryRequiredFieldEvenIfItIsNull() {
        assertThat(fields(call("GET", "/v2/templates/base", "").expect(200).json()))
                .isEqualTo(
                        "aliases buildCount buildID buildStatus cpuCount createdAt createdBy? diskSizeMB envdVersion isDefault lastSpawnedAt? memoryMB names public spawnCount templateID updatedAt");
    }

    @ParameterizedTest
    @CsvSource({
        "text/html, text/xml",
        "nonsense, nonsense",
        "*/*, application/x-www-form-urlencoded",
        "application/xml, multipart/form-data"
    })
    void mediaTypesAreIgnored(String accept, String contentType) {
        Reply reply = api.send(api.requestAtRoot("POST", "/secrets", "{\"name\": \"a\"}")
                .setHeader("Accept", accept)
                .setHeader("Content-Type", contentType));
        assertThat(reply.expect(400).text()).isEqualTo("{\"code\":400,\"message\":\"value: is missing\"}");
        assertThat(reply.header("Content-Type")).isEqualTo("application/json");
    }

    @ParameterizedTest
    @CsvSource({
        "GET, /teams",
        "PATCH, /sandboxes",
        "HEAD, /sandboxes",
        "OPTIONS, /sandboxes",
        "GET, /sandboxes/",
        "GET, /v2/sandboxes/a",
        "GET, /templates/base",
        "GET, /sandboxes/../api/v1/whoami",
        "POST, /sandboxes/a/novelty"
    })
    void anUnknownRouteIsNotImplementedForThoseWithAKey(String method, String path) {
        call(method, path, "").expect(501);
        LabClient stranger = api.withKey("wrong");
        stranger.send(stranger.requestAtRoot(method, path, "")).expect(401);
    }

    @ParameterizedTest
    @CsvSource({"/templates/aliases/tags", "/templates/aliases/builds/a/status", "/sandboxes/metrics/logs"})
    void aNameThatIsAlsoPartOfARouteIsLookedUp(String path) {
        assertThat(fields(call("GET", path, "").expect(404).json())).isEqualTo("code message");
    }

    @Test
    void theNativeApiNeitherServesNorDescribesTheseRoutes() {
        call("GET", "/%73andboxes", "").problem(404, "route_not_found");
        assertThat(api.get("/openapi.json").json().path("paths").fieldNames())
                .toIterable()
                .isNotEmpty()
                .allMatch(path -> path.matches("/api/v1/.*|/health|/metrics"));
    }
}
