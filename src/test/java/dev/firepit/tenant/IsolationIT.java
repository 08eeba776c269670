package dev.firepit.tenant;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabApprovals;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.Reply;
import java.net.URI;
import java.net.http.HttpRequest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;

/** One tenant owns one of everything, and others try every route on it. */
@ExtendWith(Lab.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class IsolationIT {
    private static final String HASH = "ab".repeat(32);
    private static final Set<String> FOR_READERS = Set.of(
            "getHealth",
            "getServer",
            "getOperatorNetwork",
            "whoami",
            "listSandboxes",
            "getSandbox",
            "listMetrics",
            "getNetwork",
            "listApprovals",
            "getApproval",
            "listPreviewLinks",
            "listEgress",
            "followEgress",
            "listEvents",
            "getUsage",
            "followEvents",
            "listWebhooks",
            "getWebhook",
            "listDeliveries",
            "listCheckpoints",
            "getCheckpoint",
            "listTemplates",
            "getTemplate",
            "listBuilds",
            "getBuild",
            "listBuildLog",
            "followBuildLog",
            "listVolumes",
            "getVolume",
            "listSecrets",
            "getSecret");

    /** What gets each route past its checks of the request, to where it looks for the thing itself. */
    private static final Map<String, String> BODIES = Map.ofEntries(
            Map.entry("exec", "{\"shell\":\"true\"}"),
            Map.entry("answerApproval", "{\"decision\":\"deny\"}"),
            Map.entry("signalProcess", "{\"signal\":\"TERM\"}"),
            Map.entry("rollBackSandbox", "{\"checkpoint\":\"{checkpoint}\"}"),
            Map.entry("updateSandbox", "{\"ttlSeconds\":1,\"ingress\":{\"public\":true}}"),
            Map.entry("resizeSandbox", "{\"diskMib\":20480}"),
            Map.entry("createSandbox", "{\"checkpoint\":\"{checkpoint}\"}"),
            Map.entry("startBuild", "{\"template\":\"copy\",\"checkpoint\":\"{checkpoint}\"}"),
            Map.entry("checkDockerfile", "{\"dockerfile\":\"FROM base\"}"),
            Map.entry("setTag", "{\"target\":\"{build}\"}"),
            Map.entry("createWebhook", "{\"url\":\"https://a.test/\",\"enabled\":false}"),
            Map.entry("setPool", "{\"min\":1}"),
            Map.entry("createVolume", "{\"name\":\"fresh\"}"),
            Map.entry("snapshotVolume", "{\"name\":\"copy\"}"),
            Map.entry("cloneVolume", "{\"name\":\"copy\"}"),
            Map.entry("rotateSecret", "{\"value\":\"x\"}"),
            Map.entry("setSecret", "{\"value\":\"x\",\"hosts\":[\"b.test\"]}"),
            Map.entry("mountVolume", "{\"name\":\"owners-volume\",\"path\":\"/data\"}"),
            Map.entry("createKey", "{\"name\":\"x\"}"));

    private record Route(String name, String method, String path, String body) {}

    private final Map<String, String> owned = new HashMap<>();
    private LabTenant owner;
    private LabSandbox sandbox;

    @BeforeAll
    void ownEverything(LabClient operator) {
        owner = LabTenant.make(operator);
        LabClient api = owner.api();
        api.putJson("/secrets/owners-secret", Map.of("value", "hush", "hosts", List.of("a.test")))
                .expect(200);
        sandbox = api.sandbox(api.send(api.request("POST", "/sandboxes", Map.of("labels", Map.of("a", "b")))
                        .header("Idempotency-Key", "same"))
                .expect(201)
                .json()
                .path("id")
                .asText());
        sandbox.sh("getent hosts refused.test || true");
        String checkpoint = sandbox.checkpoint(Map.of("name", "owners-point"));
        String build = api.post("/builds", Map.of("template", "owners-template", "checkpoint", checkpoint))
                .expect(202)
                .json()
                .path("id")
                .asText();
        Deadlines.eventually()
                .until(() -> api.get("/builds/" + build)
                        .json()
                        .path("state")
                        .asText()
                        .equals("ready"));
        sandbox.setNetwork(Map.of("ask", List.of("a.test")));
        owned.put("approval", new LabApprovals(sandbox).curl("http://a.test/").id());
        owned.put(
                "link",
                api.post(sandbox.path("/ports/80/links"))
                        .expect(201)
                        .json()
                        .path("id")
                        .asText());
        URI upload = URI.create(api.send(api.requestAtRoot("GET", "/templates/any/files/" + HASH, ""))
                .json()
                .path("url")
                .asText());
        api.send(HttpRequest.newBuilder(upload).PUT(HttpRequest.BodyPublishers.ofString("files")))
                .expect(200);
        var webhook = Map.of("url", "https://a.test/", "enabled", false, "signatureSecret", "hush");
        owned.put(
                "webhook",
                api.send(api.requestAtRoot("POST", "/events/webhooks", webhook))
                        .expect(201)
                        .json()
                        .path("id")
                        .asText());
        owned.put("volume", "owners-volume");
        owned.put("volumeId", LabVolume.create(api, "owners-volume").id());
        owned.putAll(Map.of(
                "sandbox",
                sandbox.id(),
                "checkpoint",
                checkpoint,
                "build",
                build,
                "template",
                "owners-template",
                "secret",
                "owners-secret",
                "key",
                api.items("/keys").getFirst().path("id").asText(),
                "tenant",
                owner.name(),
                "upload",
                api.post("/uploads", "files").expect(201).json().path("id").asText()));
    }

    @AfterAll
    void deleteIt() {
        owner.close();
    }

    @Test
    void noNativeRouteShowsOrChangesWhatAnotherTenantOwns() {
        List<String> before = holdings();
        try (var other = LabTenant.make(owner.operator())) {
            // Setting a secret makes the caller's own, which would then be found.
            List<Route> routes = routes().stream()
                    .sorted(Comparator.comparing(route -> route.name.equals("setSecret")))
                    .toList();
            assertThat(routes).hasSizeGreaterThan(70);
            for (Route route : routes) {
                FirstResponse answer = call(other.api(), route);
                var outcome = assertThat(answer.outcome()).as("%s", answer);
                if (route.path.matches("/api/v1/(tenants|hosts).*") || route.name.equals("scrape")) {
                    outcome.isEqualTo("403 forbidden");
                } else if (route.name.equals("setSecret")) {
                    outcome.isEqualTo("ok");
                } else if (namesWhatIsOwned(route.path + route.body)) {
                    outcome.matches(
                            "404 (sandbox|approval|checkpoint|build|template|volume|secret|webhook|key)_not_found");
                } else {
                    outcome.isEqualTo("ok");
                    // The audit log has the caller's own attempts.
                    assertThat(answer.text())
                            .doesNotContain(
                                    route.name.equals("listAudit")
                                            ? List.of("\"tenant\":\"" + owner.name())
                                            : owned.values());
                }
            }
        }
        assertThat(holdings()).isEqualTo(before);
    }

    @Test
    void noE2bRouteDoesEither() {
        List<String> before = holdings();
        try (var other = LabTenant.make(owner.operator())) {
            for (E2bRoutes.Route route : E2bRoutes.ALL) {
                Reply reply = other.api()
                        .send(other.api().requestAtRoot(route.method(), fill(route.path()), fill(route.body())));
                if (namesWhatIsOwned(fill(route.path().split("\\?", -1)[0] + route.body()))) {
                    reply.expect(404);
                } else {
                    assertThat(reply.status()).as("%s", reply).isBetween(200, 202);
                    assertThat(reply.text()).doesNotContain(owned.values()).doesNotContain("\"present\":true");
                }
            }
            for (String snapshot : List.of(owned.get("checkpoint"), "owners-point")) {
                other.api()
                        .send(other.api().requestAtRoot("POST", "/sandboxes", Map.of("templateID", snapshot)))
                        .expect(404);
                other.api()
                        .send(other.api().requestAtRoot("DELETE", "/templates/" + snapshot, ""))
                        .expect(404);
            }
            var envd = other.api()
                    .requestAtRoot("POST", "/process.Process/List", "{}")
                    .header("E2b-Sandbox-Id", sandbox.id());
            other.api()
                    .send(envd.copy().header("X-Access-Token", other.api().key()))
                    .expect(401);
            other.api().send(envd.header("E2b-Sandbox-Port", "8000")).expect(403);
        }
        assertThat(holdings()).isEqualTo(before);
        assertThat(owner.api()
                        .send(owner.api().requestAtRoot("GET", "/templates/any/files/" + HASH, ""))
                        .json()
                        .path("present")
                        .asBoolean())
                .isTrue();
    }

    @Test
    void nothingOfAnothersCanBeNamedInABody() {
        try (var other = LabTenant.make(owner.operator())) {
            LabClient api = other.api();
            api.post("/sandboxes", Map.of("template", "owners-template:" + owned.get("build")))
                    .problem(404, "template_not_found");
            api.post("/sandboxes", Map.of("network", Map.of("secrets", List.of("owners-secret"))))
                    .problem(400, "invalid_request");
            api.post("/builds", Map.of("template", "copy", "archive", owned.get("upload")))
                    .problem(404, "upload_not_found");
            api.send(api.request("/sandboxes").header("Firepit-Tenant", owner.name()))
                    .problem(403, "forbidden");
            api.send(api.request("/sandboxes").header("Sec-WebSocket-Protocol", "firepit, tenant." + owner.name()))
                    .problem(403, "forbidden");
            api.putJson("/templates/base/tags/default/pool", Map.of("min", 9)).problem(403, "forbidden");

            var own = api.sandbox(api.send(api.request("POST", "/sandboxes", Map.of("labels", Map.of("a", "b")))
                            .header("Idempotency-Key", "same"))
                    .expect(201)
                    .json()
                    .path("id")
                    .asText());
            assertThat(api.items("/sandboxes?label=a=b"))
                    .map(item -> item.path("id").asText())
                    .containsExactly(own.id())
                    .doesNotContain(sandbox.id());
            api.post(own.path("/rollback"), Map.of("checkpoint", owned.get("checkpoint")))
                    .problem(404, "checkpoint_not_found");
            api.get(own.path("/diff?since=" + owned.get("checkpoint"))).problem(404, "checkpoint_not_found");
        }
    }

    @Test
    void theOperatorSeesATenantsThingsOnlyByNamingIt() {
        LabClient operator = owner.operator();
        operator.get(sandbox.path("")).problem(404, "sandbox_not_found");
        operator.send(operator.request(sandbox.path("")).header("Firepit-Tenant", owner.name()))
                .expect(200);
        assertThat(operator.delete("/tenants/" + owner.name())
                        .problem(409, "wrong_state")
                        .path("detail")
                        .asText())
                .contains("sandboxes, checkpoints, builds, secrets");
    }

    @Test
    void aKeyThatReadsChangesNothingAndGetsNoWayIntoAGuest() {
        LabClient reader = owner.withScope("read");
        List<String> before = holdings();
        for (Route route : routes()) {
            FirstResponse answer = call(reader, route);
            assertThat(answer.outcome())
                    .as("%s", answer)
                    .isEqualTo(FOR_READERS.contains(route.name) ? "ok" : "403 forbidden");
        }
        for (E2bRoutes.Route route : E2bRoutes.ALL) {
            Reply reply = reader.send(reader.requestAtRoot(route.method(), fill(route.path()), fill(route.body())));
            reply.expect(route.method().equals("GET") && !route.path().contains("{hash}") ? 200 : 403);
            assertThat(reply.text()).doesNotContain(sandbox.id() + "_", "getent");
        }
        assertThat(holdings()).isEqualTo(before);
    }

    @Test
    void anAgentsKeyOpensNoRouteButMcp() {
        LabClient agent = owner.withScope("agent");
        for (Route route : routes()) {
            FirstResponse answer = call(agent, route);
            assertThat(answer.outcome())
                    .as("%s", answer)
                    .isEqualTo(route.name.equals("getHealth") ? "ok" : "403 forbidden");
        }
        for (E2bRoutes.Route route : E2bRoutes.ALL) {
            agent.send(agent.requestAtRoot(route.method(), fill(route.path()), fill(route.body())))
                    .expect(403);
        }
    }

    @Test
    @Tag("long")
    void eachTenantHasABuildCacheOfItsOwn() {
        try (var first = LabTenant.make(owner.operator());
                var second = LabTenant.make(owner.operator())) {
            String made = stampOfABuild(first.api());
            assertThat(stampOfABuild(first.api())).isEqualTo(made);
            assertThat(stampOfABuild(second.api())).isNotEqualTo(made);
        }
    }

    private static String stampOfABuild(LabClient api) {
        String dockerfile = "FROM base\nRUN cat /proc/sys/kernel/random/uuid > /stamp";
        String build = api.post("/builds", Map.of("template", "same", "dockerfile", dockerfile))
                .expect(202)
                .json()
                .path("id")
                .asText();
        Deadlines.eventually()
                .atMost(Deadlines.BOOT)
                .until(() -> api.get("/builds/" + build).json().has("finishedAt"));
        return api.create(Map.of("template", "same")).sh("cat /stamp");
    }

    private List<String> holdings() {
        assertThat(sandbox.egress()).isNotEmpty();
        return Stream.of(
                        "/sandboxes",
                        "/builds",
                        "/volumes",
                        "/secrets",
                        "/keys",
                        "/events",
                        "/webhooks",
                        "/templates/owners-template")
                .map(path -> owner.api().get(path).expect(200).text())
                // A fleet stores the template meanwhile.
                .map(text -> text.replace("\"storage\":\"stored\"", "\"storage\":\"local\""))
                .toList();
    }

    private boolean namesWhatIsOwned(String text) {
        return owned.values().stream().anyMatch(text::contains);
    }

    private String fill(String text) {
        String filled = text.replace("{hash}", HASH);
        for (var thing : owned.entrySet()) {
            filled = filled.replace("{" + thing.getKey() + "}", thing.getValue());
        }
        return filled;
    }

    /** Every route of the OpenAPI document, aimed at what the owner has. */
    private List<Route> routes() {
        var routes = new ArrayList<Route>();
        owner.api()
                .get("/openapi.json")
                .json()
                .path("paths")
                .forEachEntry((template, methods) -> methods.forEachEntry((method, operation) -> {
                    String name = operation.path("operationId").asText();
                    String path = template.replaceFirst("/sandboxes/\\{id}", "/sandboxes/{sandbox}")
                            .replaceFirst(
                                    "/(approval|checkpoint|build|key|template|volume|secret|tenant)s/\\{\\w+}",
                                    "/$1s/{$1}")
                            .replace("/webhooks/{id}", "/webhooks/{webhook}")
                            .replace("/hosts/{id}", "/hosts/local")
                            .replace("{tag}", "default")
                            .replace("{pid}", "1")
                            .replace("{port}", "80");
                    String query = operation
                            .path("parameters")
                            .valueStream()
                            .filter(parameter -> parameter.path("in").asText().equals("query")
                                    && parameter.path("required").asBoolean())
                            .map(parameter -> parameter.path("name").asText())
                            .map(parameter -> parameter + (parameter.equals("label") ? "=a=b" : "={checkpoint}"))
                            .collect(Collectors.joining("&"));
                    routes.add(new Route(
                            name,
                            method.toUpperCase(Locale.ROOT),
                            fill(query.isEmpty() ? path : path + "?" + query),
                            fill(BODIES.getOrDefault(name, ""))));
                }));
        return routes;
    }

    private static FirstResponse call(LabClient api, Route route) {
        return route.name.startsWith("open")
                ? FirstResponse.ofSocket(api, route.path)
                : FirstResponse.of(api, route.method, route.path, route.body);
    }
}
