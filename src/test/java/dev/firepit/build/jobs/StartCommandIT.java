package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A template's start command runs for each sandbox, unless its build asked for one run. */
@ExtendWith(Lab.class)
@Tag("heavy")
class StartCommandIT {
    private static final String DRAW = "cat /proc/sys/kernel/random/uuid >> /index.html; exec httpd -f -p 8080 -h /";
    private static final String ASK = "wget -qO- 127.0.0.1:8080";

    /** A server that opens a connection when it starts. Its replies give that connection's state, and random values. */
    private static final String SERVER = """
            const { randomBytes, randomUUID } = require('crypto')
            randomUUID(), randomBytes(8)
            let flow = 'open'
            const socket = require('net').connect(22, 'b.test').on('error', (error) => (flow = error.code))
            const answer = (_, reply) => {
              // With no reader left, this is more than a pipe and the agent hold, and must not block the server.
              process.stdout.write(Buffer.alloc(2 << 20))
              reply.end([flow, randomUUID(), randomBytes(8).toString('hex'), Math.random()].join(' '))
            }
            socket.once('data', () => require('http').createServer(answer).listen(8000))
            """;

    private LabServer server;

    @AfterEach
    void deleteTemplates() {
        LabClient api = server.api();
        api.items("/templates").stream()
                .map(template -> template.path("name").asText())
                .filter(name -> name.startsWith("started"))
                .forEach(name -> api.delete("/templates/" + name).expect(204));
    }

    private LabBuild small(Map<String, ?> more) {
        var request = new HashMap<String, Object>(Map.of("template", "started", "start", DRAW, "ready", ASK));
        request.putAll(more);
        request.put(
                "archive",
                LabBuild.upload(server.api(), LabImage.busybox().dockerArchive().bytes()));
        return LabBuild.start(server.api(), request);
    }

    private LabSandbox create(String template) {
        return server.api().create(Map.of("template", template));
    }

    private JsonNode tag(String template) {
        return server.api().get("/templates/" + template).expect(200).json().at("/tags/0");
    }

    private int warm() {
        return tag("started").at("/pool/warm").asInt();
    }

    @Test
    void eachSandboxHasItsOwnRunWhetherItsVmWasWarmOrNot(SpareServer spare) {
        server = spare.server();
        small(Map.of()).awaitReady();
        try (var cold = create("started")) {
            String drawn = cold.sh(ASK);
            Deadlines.eventually().until(() -> warm() == 1);
            try (var warm = create("started")) {
                assertThat(warm.sh(ASK)).hasLineCount(1).isNotEqualTo(drawn);
                assertThat(warm.sh("hostname")).isEqualTo(warm.id() + "\n");
                assertThat(cold.sh("hostname")).isEqualTo(cold.id() + "\n");
            }
        }
    }

    @Test
    @Tag("heavy")
    void aSlowStartIsReportedAndStartOnceKeepsOneCapture(SpareServer spare) {
        server = spare.server();
        assertThat(small(Map.of("start", "sleep 5; " + DRAW)).awaitReady().log())
                .contains("--start-once");
        byte[] dockerfile = "FROM started".getBytes(StandardCharsets.UTF_8);
        assertThat(server.cli(dockerfile, "template", "build", "started-once", "-f", "-", "--start-once")
                        .succeeded()
                        .stderr())
                .doesNotContain("--start-once");
        try (var one = create("started-once");
                var two = create("started-once")) {
            assertThat(one.sh(ASK)).hasLineCount(1).isEqualTo(two.sh(ASK));
        }
        assertThat(tag("started-once").at("/blueprint/startOnce").asBoolean()).isTrue();
    }

    @Test
    @Tag("heavy")
    void aNodeServerDrawsItsOwnKeysAndLosesTheBuildsNetworkAndSecrets(Internet internet) {
        server = internet.server();
        LabClient api = server.api();
        api.putJson("/secrets/for-start", Map.of("value", "s3cret-value", "hosts", List.of("a.test")))
                .expect(200);
        LabBuild.start(
                        api,
                        Map.of(
                                "template",
                                "started",
                                "dockerfile",
                                "FROM base\nCOPY <<'END' /server.js\n" + SERVER + "END\n",
                                "start",
                                "curl -sSf https://a.test/start && exec node /server.js",
                                "ready",
                                "exec 3<>/dev/tcp/127.0.0.1/8000",
                                "network",
                                Map.of("allow", List.of("a.test", "b.test:22"), "secrets", List.of("for-start"))))
                .awaitReady();
        internet.takeEvents();
        try (var cold = create("started")) {
            Deadlines.eventually().until(() -> warm() == 1);
            assertThat(internet.takeEvents("http"))
                    .extracting(request -> request.at("/headers/authorization").asText())
                    .containsExactly("Bearer s3cret-value", "Bearer s3cret-value");
            try (var warm = api.create(Map.of("template", "started", "network", Map.of("allow", List.of("a.test"))))) {
                String ask = "curl -sSf --max-time 30 localhost:8000";
                String[] one = cold.sh(ask).split(" ", -1);
                String[] two = warm.sh(ask).split(" ", -1);
                assertThat(List.of(one[0], two[0])).containsOnly("ECONNRESET");
                assertThat(List.of(one).subList(1, 4)).doesNotContain(two);

                assertThat(cold.sh("curl -sf https://a.test/cold || echo refused"))
                        .isEqualTo("refused\n");
                assertThat(warm.sh("curl -sSf https://a.test/warm")).contains("hello");
                assertThat(internet.takeEvents("http"))
                        .filteredOn(request -> !request.path("target").asText().equals("/start"))
                        .singleElement()
                        .matches(request -> !request.path("headers").has("authorization"));
            }
        } finally {
            api.delete("/secrets/for-start").expect(204);
        }
    }

    @Test
    @Tag("heavy")
    void aStartThatFailsForASandboxFailsItsCreateAndLeavesNoVm(Internet internet) {
        server = internet.server();
        Deadlines.eventually().until(() -> tag("base").at("/pool/warm").asInt() == 1);
        int vmsBefore = server.vmms().size();
        String stored = "http://a.test/store/start";
        try (var writer = internet.createAllowing("a.test")) {
            writer.sh("curl -sSf -X PUT -d 'true' " + stored);
            small(Map.of("start", "wget -qO /step " + stored + " && sh /step || exit 3; " + DRAW))
                    .awaitReady();
            writer.sh("curl -sSf -X PUT -d 'echo gone; false' " + stored);
        }
        assertThat(server.api()
                        .post("/sandboxes", Map.of("template", "started"))
                        .problem(422, "build_failed")
                        .toString())
                .contains("status 3", "gone", "--start-once");
        assertThat(warm()).isZero();
        server.api().delete("/templates/started").expect(204);
        Deadlines.eventually().until(() -> server.vmms().size() <= vmsBefore);
    }

    @Test
    @Tag("heavy")
    void aVmStaysWarmWhileASandboxOfTheTemplateRuns(SpareServer spare) throws Throwable {
        server = spare.server();
        small(Map.of()).awaitReady();
        spare.withSettings(Map.of("FIREPIT_POOL_WINDOW_SECONDS", "2"), () -> {
            try (var _ = create("started")) {
                Deadlines.eventually().during(Duration.ofSeconds(4)).until(() -> warm() == 1);
            }
            Deadlines.eventually().until(() -> warm() == 0);
        });
        server.restart();
    }
}
