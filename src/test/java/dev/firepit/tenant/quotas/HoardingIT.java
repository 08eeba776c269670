package dev.firepit.tenant.quotas;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.concurrent.Parallel;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * Limits on what a tenant can accumulate besides sandboxes: tags, warm VMs, rows, secrets, buffers and the build cache.
 */
@ExtendWith(Lab.class)
@Tag("heavy")
class HoardingIT {
    @Test
    void tagsWarmVmsAndRowsAreBounded(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("memoryMib", 512))) {
            LabClient api = tenant.api();
            LabSandbox sandbox = api.create(Map.of("env", Map.of("TOKEN", "hush")));
            sandbox.suspend();
            String build =
                    awaitBuild(api, Map.of("template", "mine", "checkpoint", sandbox.checkpoint(Map.of())), "ready");
            for (String path : List.of("/templates", "/builds", "/builds/" + build)) {
                assertThat(api.get(path).text()).contains("hush");
                assertThat(tenant.withScope("read").get(path).expect(200).text())
                        .contains("TOKEN")
                        .doesNotContain("hush");
            }

            List<String> tags = IntStream.range(0, 1001).mapToObj(n -> "t" + n).toList();
            assertThat(api.send(api.requestAtRoot("POST", "/templates/tags", Map.of("target", "mine", "tags", tags)))
                            .expect(429)
                            .text())
                    .contains("1000 tags");

            api.putJson("/templates/mine/tags/second", Map.of("target", build)).expect(200);
            api.create(Map.of("template", "mine")).delete();
            api.create(Map.of("template", "mine:second")).delete();
            eventually().during(Duration.ofSeconds(2)).until(() -> warmOf(api) == 1);

            int before = tenant.storedMib();
            var labels = IntStream.range(0, 64).boxed().collect(Collectors.toMap(n -> "l" + n, _ -> "x".repeat(4000)));
            for (int i = 0; i < 10; i++) {
                sandbox.checkpoint(Map.of("labels", labels));
            }
            eventually().until(() -> tenant.storedMib() >= before + 7);
        }
    }

    private static int warmOf(LabClient api) {
        // Another host would count a VM for each tag of its build.
        return api.direct().get("/templates/mine").json().findValues("warm").stream()
                .mapToInt(JsonNode::asInt)
                .sum();
    }

    @Test
    void anUploadUrlStopsWorkingWhenItsTenantIsDeleted(LabClient operator) {
        URI upload;
        try (var tenant = LabTenant.make(operator)) {
            LabClient api = tenant.api();
            upload = URI.create(api.send(api.requestAtRoot("GET", "/templates/any/files/" + "a".repeat(64), ""))
                    .json()
                    .path("url")
                    .asText());
        }
        operator.send(HttpRequest.newBuilder(upload).PUT(HttpRequest.BodyPublishers.ofString("files")))
                .expect(401);
    }

    @Test
    void aSecretsHostsAndAuditLinesAreBounded(SpareServer spare) throws Throwable {
        spare.withSettings(Map.of("FIREPIT_AUDIT_LINES", "50"), () -> {
            try (var tenant = LabTenant.make(spare.server().api())) {
                LabClient api = tenant.api();
                var secret = Map.of("value", "hush", "hosts", List.of("a.test"));
                for (int i = 0; i < 300; i++) {
                    api.putJson("/secrets/s" + i, secret).expect(200);
                }
                List<String> hosts =
                        IntStream.range(0, 101).mapToObj(n -> n + "a.test").toList();
                api.putJson("/secrets/s0", Map.of("value", "hush", "hosts", hosts))
                        .problem(400, "invalid_request");

                // Each read of the audit log adds a line to it.
                eventually()
                        .until(
                                () -> api.get("/audit?limit=1000")
                                        .json()
                                        .path("items")
                                        .size(),
                                lines -> lines >= 50 && lines < 200);
            }
        });
    }

    @Test
    void bodiesThatNeverEndAreBounded(LabClient operator) throws IOException {
        var sockets = new ArrayList<Socket>();
        try (var tenant = LabTenant.make(operator)) {
            LabClient api = tenant.api();
            String large = "{\"cpus\": \"" + "x".repeat(100_000) + "\"}";
            try {
                for (int i = 0; i < 33; i++) {
                    var socket = new Socket(api.uri("").getHost(), api.uri("").getPort());
                    sockets.add(socket);
                    String head =
                            "POST %1$s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %2$s\r\nX-API-Key: %2$s\r\nContent-Length: %3$d\r\n\r\n"
                                    .formatted(i % 2 == 0 ? "/sandboxes" : "/api/v1/sandboxes", api.key(), 8 << 20);
                    socket.getOutputStream().write(head.getBytes(UTF_8));
                    socket.getOutputStream().write(new byte[(8 << 20) - 1]);
                }
                assertThat(eventually().until(() -> firstReply(sockets), reply -> !reply.isEmpty()))
                        .startsWith("HTTP/1.1 429")
                        .contains("256 MiB of JSON");
                api.post("/sandboxes", "{\"cpus\": 0}").problem(400, "invalid_request");
                operator.post("/sandboxes", large).problem(400, "invalid_request");
            } finally {
                for (Socket socket : sockets) {
                    socket.close();
                }
            }
            eventually()
                    .untilAsserted(() -> Parallel.forEach(
                            Collections.nCopies(4, large + " ".repeat(7 << 20)),
                            4,
                            body -> api.post("/sandboxes", body).problem(400, "invalid_request")));
        }
    }

    private static String firstReply(List<Socket> sockets) throws IOException {
        for (Socket socket : sockets) {
            int waiting = socket.getInputStream().available();
            if (waiting > 0) {
                return new String(socket.getInputStream().readNBytes(waiting), UTF_8);
            }
        }
        return "";
    }

    @Test
    @Tag("long")
    void aTenantOverItsQuotaLosesItsBuildCache(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("storedMib", 1000))) {
            LabClient api = tenant.api();
            awaitBuild(
                    api,
                    Map.of(
                            "template",
                            "big",
                            "dockerfile",
                            "FROM base\nRUN head -c 60M /dev/urandom >/data\nRUN false"),
                    "failed");
            eventually().until(() -> tenant.storedMib() >= 60);
            tenant.setQuota(Map.of("storedMib", 30));
            eventually().until(() -> tenant.storedMib() < 30);
            api.create();
        }
    }

    @Test
    @Tag("long")
    void aGuestThatBlocksItsPauseAndKeepsWritingIsStopped(LabClient operator, @TempDir Path folder) throws IOException {
        try (var tenant = LabTenant.make(operator, Map.of("storedMib", 100))) {
            LabClient api = tenant.api();
            LabSandbox sandbox = api.create();
            for (String size : List.of("16M", "4M")) {
                CommandResult.of("mkfs.ext4", "-q", folder.resolve(size).toString(), size)
                        .succeeded();
                sandbox.upload("/dev/shm/" + size, Files.readAllBytes(folder.resolve(size)));
            }
            // A sync never ends while a dirty filesystem lies in a file on a frozen one.
            sandbox.sh("""
        sudo sh -ec 'modprobe loop; mkdir /a /b
        cp /dev/shm/16M /dev/shm/a; mount -o loop /dev/shm/a /a; cp /dev/shm/4M /a/b; mount -o loop /a/b /b
        fsfreeze -f /a; echo dirty >/b/file'""");
            sandbox.start("sh", "-c", "sleep 1; dd if=/dev/zero of=big bs=4M count=2000 oflag=direct,dsync");
            api.post(sandbox.path("/checkpoints"));
            eventually()
                    .untilAsserted(() ->
                            assertThat(sandbox.get().path("failure").asText()).contains("held up its pause"));
        }
    }

    private static String awaitBuild(LabClient api, Map<String, String> request, String state) {
        String id = api.post("/builds", request).expect(202).json().path("id").asText();
        eventually()
                .atMost(Deadlines.BOOT)
                .until(() -> api.get("/builds/" + id).json().has("finishedAt"));
        assertThat(api.get("/builds/" + id).json().path("state").asText()).isEqualTo(state);
        return id;
    }
}
