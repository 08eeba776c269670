package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A sandbox that waits for a reply through the gateway doesn't count as idle. */
@ExtendWith(Lab.class)
@Tag("heavy")
class RequestsInFlightIT {
    /** Holds a connection between requests, and a stream on which the server spoke last. */
    private static final String KEEP_OPEN = """
            exec 3<>/dev/tcp/a.test/80 4<>/dev/tcp/a.test/7000
            printf 'GET / HTTP/1.1\\r\\nHost: a.test\\r\\n\\r\\n' >&3; read -r <&3
            printf '\\1wait' >&4; read -rN4 <&4; echo first >heard; read -r <&4""";

    private static final String ASK_SILENT_SERVER = """
            exec 3<>/dev/tcp/a.test/7000; printf '\\1silent' >&3; echo first >heard; read -r <&3""";

    @Test
    void aSandboxThatWaitsForAReplyIsNotIdle(Internet internet) {
        // Not the shared server: under its ceiling's deny rules, the gateway looks into every stream first.
        var settings = Map.of(
                "FIREPIT_POOL_MAX",
                "0",
                "FIREPIT_EGRESS_CA_FILE",
                internet.authority().toString());
        try (var server = LabServer.start(settings);
                var inspected = allowing(server, "a.test");
                var allowedAll = allowing(server, "*");
                var passedThrough = allowing(server, "passthrough " + Internet.SITE);
                var stream = allowing(server, "a.test:7000");
                var idle = allowing(server, "a.test:80,7000")) {
            List<LabSandbox> requesting = List.of(inspected, allowedAll, passedThrough);
            String request = "curl -skN https://a.test/events >heard";
            start(inspected, request);
            start(allowedAll, request);
            // In HTTP/2 the client's acknowledgments would come last, and count as a request.
            start(passedThrough, request + " --http1.1 --resolve a.test:443:" + Internet.SITE);
            start(stream, ASK_SILENT_SERVER);
            start(idle, KEEP_OPEN);

            // The idle sandbox has the longer timeout, so if the others counted as idle they would be suspended first.
            List<LabSandbox> waiting = List.of(inspected, allowedAll, passedThrough, stream);
            waiting.forEach(sandbox -> suspendAfter(sandbox, 1));
            suspendAfter(idle, Deadlines.seconds(4).toSeconds());
            eventually().until(() -> idle.state().equals("suspended"));
            assertThat(waiting).extracting(LabSandbox::state).containsOnly("running");

            idle.sh("curl -s http://a.test/release http://a.test/release http://a.test/release");
            requesting.forEach(
                    sandbox -> eventually().until(() -> sandbox.state().equals("suspended")));
            assertThat(requesting).allMatch(sandbox -> sandbox.sh("cat heard").contains("second"));
        }
    }

    private static LabSandbox allowing(LabServer server, String rule) {
        return server.api().create(Map.of("network", Map.of("allow", List.of(rule))));
    }

    private static void start(LabSandbox sandbox, String script) {
        sandbox.start("bash", "-c", script);
        eventually().until(() -> sandbox.sh("cat heard || true").contains("first"));
    }

    private static void suspendAfter(LabSandbox sandbox, long seconds) {
        sandbox.api()
                .patch(sandbox.path(""), Map.of("policy", Map.of("suspendAfterIdleSeconds", seconds)))
                .expect(200);
    }
}
