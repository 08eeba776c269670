package dev.firepit.http.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.NodeTests;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StandInServer;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The console in Chromium. The screenshots go to {@code target/node-tests/screenshots}. */
@ExtendWith(Lab.class)
@Tag("heavy")
class ConsoleIT {
    @Test
    void everyPageWorksOnRealSandboxes(Internet internet) {
        NodeTests.run(internet.server(), "console.test.js", 11, Map.of());
        assertThat(internet.takeRequests()).containsExactly("GET a.test/docs");
    }

    @Test
    @Tag("long")
    void aWaitingRequestIsShownOnEveryPageAndAnswered(Internet internet) {
        internet.takeEvents();
        NodeTests.run(internet.server(), "console-approvals.test.js", 1, Map.of());
        assertThat(internet.takeRequests()).containsExactly("POST a.test/issues?draft=1");
    }

    @Test
    @Tag("long")
    void aHistoryIsShownEvenAfterADeleteAndSoIsUsage(LabServer server) {
        NodeTests.run(server, "console-history.test.js", 2, Map.of());
    }

    @Test
    @Tag("long")
    void anActionHitsWhatWasMeantAndLosesNoWork(LabServer server) {
        NodeTests.run(server, "console-actions.test.js", 10, Map.of());
    }

    @Test
    @Tag("long")
    void thePagesSayWhatIsSo(Internet internet) {
        String memoryMib = String.valueOf(SpareServer.hostMemoryMib());
        NodeTests.run(internet.server(), "console-states.test.js", 13, Map.of("LAB_MEMORY_MIB", memoryMib));
    }

    @Test
    @Tag("long")
    void itWorksOverHttps(LabServer server, @TempDir Path folder) throws IOException {
        Path authority = Files.writeString(
                folder.resolve("ca.pem"),
                server.api().get("/server").json().path("authority").asText());
        String url = "https://localhost:" + server.url().getPort();
        NodeTests.run(
                server,
                "console-https.test.js",
                1,
                Map.of("LAB_URL", url, "NODE_EXTRA_CA_CERTS", authority.toString()));
    }

    @Test
    @Tag("long")
    @Tag("fleet")
    void itWorksWithSeveralHosts() {
        try (var fleet = LabFleet.start(Deadlines.seconds(60))) {
            NodeTests.run(fleet.host(0).server(), "console-fleet.test.js", 3, Map.of());
        }
    }

    @Test
    @Tag("long")
    void goingDownWhileItIsOpenLogsNoFailure() {
        try (var server = LabServer.start(Map.of("FIREPIT_POOL_MAX", "0"))) {
            NodeTests.run(server, "console-down.test.js", 1, Map.of());
            assertThat(server.log()).doesNotContain("target is busy", "a request failed", "\tat ");
        }
    }

    @Test
    @Tag("long")
    void aSuspendedSandboxsWorkIsReviewed(LabServer server) {
        NodeTests.run(server, "console-review.test.js", 2, Map.of());
    }

    @Test
    void aThousandSandboxesAreListedAPageAtATime(SpareServer spare) {
        StandInServer.run(spare.server(), () -> NodeTests.run(spare.server(), "console-paging.test.js", 1, Map.of()));
    }

    @Test
    @Tag("long")
    void webhooksAndNamesAreManaged(Internet internet) {
        NodeTests.run(internet.server(), "console-webhooks.test.js", 2, Map.of());
        assertThat(internet.takeRequests()).endsWith("POST a.test/hook", "POST a.test/hook");
    }

    @Test
    void volumesHaveAPageWithTheirFiles(SpareServer spare) {
        NodeTests.run(spare.server(), "console-volumes.test.js", 1, Map.of());
    }

    @Test
    void itsFilesNeedNoKeyAndNothingElseIsServed(LabClient api) {
        Reply page = api.send(HttpRequest.newBuilder(api.uri("").resolve("/console")))
                .expect(200);
        assertThat(page.header("Content-Security-Policy"))
                .contains("default-src 'none'")
                .doesNotContain("unsafe");
        api.send(HttpRequest.newBuilder(api.uri("").resolve("/console/")).header("If-None-Match", page.header("ETag")))
                .expect(304);
        api.send(HttpRequest.newBuilder(api.uri("").resolve("/console/none.js")))
                .problem(404, "route_not_found");
        api.send(HttpRequest.newBuilder(api.uri("").resolve("/console/%2e%2e/version.txt")))
                .problem(401, "unauthorized");
    }
}
