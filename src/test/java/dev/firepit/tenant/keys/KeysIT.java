package dev.firepit.tenant.keys;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Creating, expiring and revoking API keys, and the audit log of their use. */
@ExtendWith(Lab.class)
class KeysIT {
    @Test
    void aKeyIsShownOnceKeptAsADigestAndOutlastsTheServer(SpareServer spare) throws IOException {
        LabServer server = spare.server();
        try (var tenant = LabTenant.make(server.api())) {
            JsonNode revoked = tenant.newKey(Map.of("name", "old"));
            tenant.api().delete("/keys/" + revoked.path("id").asText()).expect(204);
            String key = tenant.api().key();
            assertThat(key).matches("e2b_[0-9a-f]{40}");
            assertThat(tenant.api().get("/keys").text()
                            + tenant.api().get("/audit").text())
                    .doesNotContain(key);
            server.kill();
            for (String file : List.of("catalog.db", "catalog.db-wal")) {
                assertThat(Files.readString(server.dataDir().resolve(file), ISO_8859_1)
                                .contains(key.substring(4)))
                        .isFalse();
            }
            server.restart();
            assertThat(tenant.api()
                            .get("/whoami")
                            .expect(200)
                            .json()
                            .at("/tenant/name")
                            .asText())
                    .isEqualTo(tenant.name());
            server.api().withKey(revoked.path("key").asText()).get("/whoami").problem(401, "unauthorized");
        }
    }

    @Test
    void revokingAKeyRefusesItInEveryApiAndEndsItsStreams(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            JsonNode key = tenant.newKey(Map.of("name", "agent"));
            LabClient api = operator.withKey(key.path("key").asText());
            api.get("/keys").problem(403, "forbidden");
            var closed = new CompletableFuture<Boolean>();
            LabSandbox sandbox = api.create();
            api.http()
                    .newWebSocketBuilder()
                    .header("Authorization", "Bearer " + api.key())
                    .buildAsync(
                            URI.create(api.uri(sandbox.path("/pty")).toString().replaceFirst("http", "ws")),
                            new WebSocket.Listener() {
                                @Override
                                public CompletionStage<?> onClose(WebSocket socket, int status, String reason) {
                                    closed.complete(true);
                                    return closed;
                                }

                                @Override
                                public void onError(WebSocket socket, Throwable error) {
                                    closed.complete(true);
                                }
                            })
                    .join();
            var stream = api.send(api.request("/events/follow"), BodyHandlers.ofInputStream())
                    .body();
            var drained =
                    CompletableFuture.runAsync(() -> assertThatIOException().isThrownBy(stream::readAllBytes));

            tenant.api().delete("/keys/" + key.path("id").asText()).expect(204);

            assertThat(api.get("/sandboxes")
                            .problem(401, "unauthorized")
                            .path("detail")
                            .asText())
                    .contains("revoked");
            api.send(api.requestAtRoot("GET", "/v2/sandboxes", "")).expect(401);
            assertThat(drained).succeedsWithin(Deadlines.STEP);
            assertThat(closed).succeedsWithin(Deadlines.STEP);
            assertThat(tenant.api().sandbox(sandbox.id()).sh("echo up")).isEqualTo("up\n");
        }
    }

    @Test
    void aKeyExpiresAndSoDoThoseThatItMade(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            JsonNode maker = tenant.newKey(Map.of("name", "maker", "scope", "admin", "ttlSeconds", 3600));
            JsonNode made = operator.withKey(maker.path("key").asText())
                    .post("/keys", Map.of("name", "child"))
                    .expect(201)
                    .json();
            assertThat(made.path("expiresAt")).isEqualTo(maker.get("expiresAt"));

            LabClient brief = operator.withKey(tenant.newKey(Map.of("name", "brief", "ttlSeconds", 1))
                    .path("key")
                    .asText());
            Deadlines.eventually()
                    .untilAsserted(() -> assertThat(brief.get("/whoami")
                                    .problem(401, "unauthorized")
                                    .path("detail")
                                    .asText())
                            .contains("expired"));
            assertThat(tenant.api().items("/keys"))
                    .map(key -> key.path("state").asText())
                    .containsExactly("active", "active", "active", "expired");
        }
    }

    @Test
    void theAuditLogSaysWhoDidWhatInEachApi(LabClient operator) {
        String name;
        try (var tenant = LabTenant.make(operator)) {
            name = tenant.name();
            LabClient user = tenant.withScope("use");
            Reply created =
                    user.send(user.requestAtRoot("POST", "/sandboxes", "{}")).expect(201);
            String id = created.json().path("sandboxID").asText();
            user.send(user.requestAtRoot("POST", "/process.Process/List", "{}")
                            .header(
                                    "X-Access-Token",
                                    created.json().path("envdAccessToken").asText()))
                    .expect(200);
            user.get("/sandboxes").expect(200);
            user.get("/keys").expect(403);
            operator.send(operator.request("/sandboxes/" + id)
                            .header("Firepit-Tenant", name)
                            .DELETE())
                    .expect(204);

            // Another host of a fleet writes its lines a moment later, and each read of the log adds a line too.
            List<JsonNode> lines = eventually()
                    .until(
                            () -> tenant.api().items("/audit").stream()
                                    .filter(line -> !line.path("path").asText().endsWith("/audit"))
                                    .limit(4)
                                    .toList(),
                            newest -> newest.getFirst().path("method").asText().equals("DELETE"))
                    .reversed();
            assertThat(lines)
                    .map(line -> Stream.of("keyName", "method", "path", "status", "sandbox")
                            .map(field -> line.path(field).asText("-"))
                            .collect(Collectors.joining(" ")))
                    .containsExactly(
                            "use POST /sandboxes 201 " + id,
                            "- POST /process.Process/List 200 " + id,
                            "use GET /api/v1/keys 403 -",
                            "configured DELETE /api/v1/sandboxes/" + id + " 204 " + id);
            assertThat(lines.getFirst().path("id").asText()).isEqualTo(created.header("Firepit-Request-Id"));
            assertThat(lines.getFirst().path("made").path(0).asText()).isEqualTo(id);
        }
        assertThat(operator.items("/audit"))
                .anyMatch(line -> line.path("tenant").asText().equals(name));
        operator.post("/tenants", Map.of("name", name)).expect(201);
        assertThat(operator.send(operator.request("/events").header("Firepit-Tenant", name))
                        .json()
                        .path("items"))
                .isEmpty();
        operator.delete("/tenants/" + name).expect(204);
    }

    @Test
    void theCommandLineSetsUpATenantAndDownSuspendsItsSandboxes(SpareServer spare) {
        LabServer server = spare.server();
        server.cli("tenant", "create", "acme", "--sandboxes", "2", "--memory", "4096")
                .succeeded();
        assertThat(server.cli("tenant", "update", "acme", "--sandboxes", "none", "--cpus", "3")
                        .succeeded()
                        .stdout())
                .containsPattern("acme +0 +0/3 +0/4096 ");
        LabClient api = server.api()
                .withKey(server.cli("key", "create", "ci", "--tenant", "acme")
                        .succeeded()
                        .stdout()
                        .strip());
        try (LabSandbox sandbox = api.create()) {
            assertThat(server.cli("audit", "--tenant", "acme", "-n", "1")
                            .succeeded()
                            .stdout())
                    .contains("acme key='ci' 127.0.0.1 POST /api/v1/sandboxes 201 made=" + sandbox.id());
            server.cli("down").succeeded();
            server.restart();
            assertThat(server.cli("events", "--tenant", "acme")
                            .succeeded()
                            .stdout()
                            .lines())
                    .map(line -> line.split(" ", 2)[1])
                    .containsExactly(sandbox.id() + " created", sandbox.id() + " suspended");
        }
        server.cli("tenant", "rm", "acme").succeeded();
        api.get("/whoami").problem(401, "unauthorized");
    }
}
