package dev.firepit.http.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.NodeTests;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StandInServer;
import java.net.http.HttpRequest;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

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
    void aThousandSandboxesAreListedAPageAtATime(SpareServer spare) {
        StandInServer.run(spare.server(), () -> NodeTests.run(spare.server(), "console-paging.test.js", 1, Map.of()));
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
