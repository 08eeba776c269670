package dev.firepit.egress.gateway;

import static dev.firepit.lab.Probe.tcp;
import static dev.firepit.lab.SecretProbe.headerRules;
import static dev.firepit.lab.SecretProbe.sentBy;
import static dev.firepit.lab.SecretProbe.updateAsE2b;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabAgent;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SecretProbe;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Several clients that change one network policy, a sandbox's or a key's. */
@ExtendWith(Lab.class)
class PolicyEditIT {
    private static final int CLIENTS = 8;
    private static final Map<String, ?> ALLOW_A = Map.of("allow", List.of("a.test"));

    private final Internet internet;
    private final LabServer server;
    private final LabClient api;

    PolicyEditIT(Internet internet) {
        this.internet = internet;
        server = internet.server();
        api = server.api();
    }

    private Reply putIfMatch(String path, Object policy, String version) {
        return api.send(api.request("PUT", path, policy).header("If-Match", version));
    }

    private static List<Integer> statusesOfParallelCalls(IntFunction<Reply> call) {
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            return IntStream.range(0, CLIENTS)
                    .mapToObj(client -> CompletableFuture.supplyAsync(() -> call.apply(client), threads))
                    .toList()
                    .stream()
                    .map(reply -> reply.join().status())
                    .toList();
        }
    }

    @Test
    void aStaleReplacementIsRefusedAndTheDenyRuleHolds() {
        try (var sandbox = internet.createAllowing("*.test")) {
            String path = sandbox.path("/network");
            Reply read = api.get(path).expect(200);
            String latest = api.post(path + "/add", Map.of("deny", List.of("b.test")))
                    .expect(200)
                    .header("ETag");

            putIfMatch(path, read.text(), read.header("ETag")).problem(412, "precondition_failed");
            putIfMatch(path, read.text(), "W/" + latest).problem(412, "precondition_failed");
            putIfMatch(path, read.text(), "").problem(400, "invalid_request");
            assertThat(tcp("b.test", 80).get("b.test", "/").from(sandbox)).startsWith("HTTP/1.1 403");

            putIfMatch(path, read.text(), "\"other\", " + latest).expect(200);
            assertThat(tcp("b.test", 80).get("b.test", "/").from(sandbox)).startsWith("HTTP/1.1 200");
            putIfMatch(path, ALLOW_A, "*").expect(200);
            assertThat(sandbox.setNetwork(Map.of()).path("allow")).isEmpty();
        }
    }

    @Test
    void oneOfRacingReplacementsWinsAndAllRacingAdditionsApply() {
        try (var sandbox = api.create();
                var agent = LabAgent.make(api, Map.of())) {
            for (String path : List.of(sandbox.path("/network"), agent.policyPath())) {
                String version = api.get(path).expect(200).header("ETag");
                assertThat(statusesOfParallelCalls(
                                n -> putIfMatch(path, Map.of("allow", List.of("n" + n + ".test")), version)))
                        .containsOnly(200, 412)
                        .containsOnlyOnce(200);
                assertThat(statusesOfParallelCalls(
                                n -> api.post(path + "/add", Map.of("deny", List.of("n" + n + ".test")))))
                        .containsOnly(200);
                assertThat(api.get(path).json().path("deny")).hasSize(CLIENTS);
            }
        }
    }

    @Test
    void deletingAGrantedSecretChangesThePolicysVersion() {
        SecretProbe.put(api, "versioned", "first");
        try (var agent = LabAgent.make(api, Map.of("secrets", List.of("versioned")))) {
            Reply read = api.get(agent.policyPath()).expect(200);
            api.delete("/secrets/versioned").expect(204);
            SecretProbe.put(api, "versioned", "second");
            putIfMatch(agent.policyPath(), read.text(), read.header("ETag")).problem(412, "precondition_failed");
        } finally {
            api.delete("/secrets/versioned").expect(204);
        }
    }

    @Test
    @Tag("heavy")
    void headerRulesOutliveAReplacementUnlessItLeavesThemOffItsList() {
        try (var sandbox = api.create()) {
            String path = sandbox.path("/network");
            updateAsE2b(sandbox, headerRules(Map.of("x-one", "1", "x-two", "2")));
            sandbox.setNetwork(ALLOW_A);
            api.putJson(path, api.get(path).text()).expect(200);
            assertThat(sentBy(sandbox, internet, "x-")).containsOnlyKeys("x-one", "x-two");

            api.putJson(path, Map.of("headers", List.of("b.test: x-one"))).problem(400, "invalid_request");
            sandbox.setNetwork(Map.of("allow", List.of("a.test"), "headers", List.of("a.test: x-two")));
            assertThat(sentBy(sandbox, internet, "x-")).containsOnlyKeys("x-two");
            server.cli("network", "set", sandbox.id(), "--allow", "a.test", "--drop-headers")
                    .succeeded();
            assertThat(sentBy(sandbox, internet, "x-")).isEmpty();
        }
    }

    @Test
    void e2bsUpdateKeepsWhatItCannotStateAndStillLocksDown() {
        try (var tenant = LabTenant.make(api)) {
            SecretProbe.put(tenant.api(), "x-token", "kept");
            var sandbox = tenant.api().create(Map.of("network", LabClient.parse("""
                    {"allow": ["old.test"], "deny": ["b.test", "203.0.113.10"], "profiles": ["read-a"],
                     "secrets": ["x-token"]}""")));

            updateAsE2b(sandbox, Map.of("denyOut", List.of("203.0.113.11")));
            assertThat(sandbox.get().path("network")).isEqualTo(LabClient.parse("""
                    {"allow": ["*"], "deny": ["203.0.113.11", "b.test"], "profiles": ["read-a"],
                     "secrets": ["x-token"]}"""));
            assertThat(sentBy(sandbox, internet, "x-")).isEqualTo(Map.of("x-token", "kept"));

            updateAsE2b(sandbox, Map.of("allow_internet_access", false));
            assertThat(sandbox.get().path("network")).isEqualTo(LabClient.parse("""
                    {"allow": [], "deny": ["b.test", "a.test/admin"], "profiles": [], "secrets": ["x-token"]}"""));
        }
    }

    @Test
    @Tag("heavy")
    void aRuleThatIsAddedToAKeyOpensSshForItsNextSandbox() {
        try (var agent = LabAgent.make(api, ALLOW_A)) {
            JsonNode shown = LabClient.parse(server.cli("key", "network", "show", agent.id(), "--json")
                    .succeeded()
                    .stdout());
            String version = shown.path("version").asText();
            assertThat(server.cli("key", "network", "add", agent.id(), "--allow", "B.test:22", "--if-match", version)
                            .succeeded()
                            .stdout())
                    .contains("allow  a.test", "allow  b.test:22");
            assertThat(server.cli("key", "network", "set", agent.id(), "--if-match", version)
                            .stderr())
                    .contains("no longer at the version");
            try (var sandbox = agent.create()) {
                assertThat(tcp("b.test", 22).with("until", "\n").from(sandbox)).startsWith("SSH-2.0-lab");
            }
        }
    }

    @Test
    void onlyAnAdminEditsAKeysPolicyAndOnlyForAValidAgentKey() {
        try (var tenant = LabTenant.make(api)) {
            LabClient admin = tenant.api();
            var agent = LabAgent.make(admin, ALLOW_A);
            String path = agent.policyPath();
            tenant.withScope("use").putJson(path, Map.of()).problem(403, "forbidden");
            admin.post(path + "/add", Map.of("allow", List.of("banned.zone.test")))
                    .problem(400, "invalid_request");
            String other = tenant.newKey(Map.of("name", "other")).path("id").asText();
            admin.putJson("/keys/" + other + "/network", ALLOW_A).problem(400, "invalid_request");
            agent.close();
            admin.putJson(path, Map.of()).problem(409, "wrong_state");
            assertThat(admin.get(path).json().path("allow")).hasToString("[\"a.test\"]");
        }
    }

    @Test
    void theOpenApiDocumentHasTheVersion() {
        JsonNode paths = api.get("/openapi.json").expect(200).json().path("paths");
        for (String owner : List.of("sandboxes", "keys")) {
            JsonNode path = paths.path("/api/v1/" + owner + "/{id}/network");
            assertThat(path.at("/get/responses/200/headers").has("ETag")).isTrue();
            assertThat(path.at("/put/parameters").findValuesAsText("name")).contains("If-Match");
        }
    }
}
