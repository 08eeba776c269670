package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.Internet.OTHER;
import static dev.firepit.lab.Internet.SITE;
import static dev.firepit.lab.Probe.request;
import static dev.firepit.lab.Probe.tcp;
import static dev.firepit.lab.Probe.tls;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Probe;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A host behind a proxy, with a narrow ceiling and tight limits. */
@ExtendWith(Lab.class)
@Tag("heavy")
class OperatorIT {
    private static LabServer server;

    @BeforeAll
    static void start(Internet internet) {
        server = LabServer.start(Map.ofEntries(
                Map.entry("FIREPIT_POOL_MAX", "0"),
                Map.entry("FIREPIT_EGRESS_CA_FILE", internet.authority().toString()),
                Map.entry("FIREPIT_EGRESS_RESOLVER", OTHER),
                Map.entry("FIREPIT_EGRESS_PROXY", "http://lab:p%40ss@" + Internet.PROXY + ":3128"),
                Map.entry("FIREPIT_EGRESS_NO_PROXY", "old.test"),
                Map.entry("FIREPIT_EGRESS_CEILING_ALLOW", "a.test; old.test; hidden.test; GET b.test"),
                Map.entry("FIREPIT_EGRESS_LOG_LINES", "20"),
                Map.entry("FIREPIT_EGRESS_LOG_KEEP_SECONDS", "1"),
                Map.entry("FIREPIT_LIMITS_EGRESS_FLOWS", "8"),
                Map.entry("FIREPIT_LIMITS_EGRESS_MIB_PER_SECOND", "1"),
                Map.entry("FIREPIT_LIMITS_DNS_PER_SECOND", "4")));
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private static LabSandbox createAllowingAll() {
        return server.api().create(Map.of("network", Map.of("allow", List.of("*"))));
    }

    private static List<String> proxied(List<JsonNode> seen) {
        return seen.stream()
                .filter(event -> event.path("kind").asText().equals("proxy"))
                .map(event -> event.path("method").asText() + " "
                        + event.path("target").asText())
                .toList();
    }

    @Test
    void trafficUsesTheConfiguredProxyAndResolver(Internet internet) {
        try (var sandbox = createAllowingAll()) {
            assertThat(Probe.all(
                            sandbox,
                            tls("a.test", 443, "a.test").get("a.test", "/"),
                            tcp("a.test", 22).with("until", "\n"),
                            tcp("old.test", 80).get("old.test", "/"),
                            tcp("hidden.test", 80)))
                    .zipSatisfy(
                            List.of("hello from a.test", "SSH-2.0-lab", "hello from old.test", "[gaierror]"),
                            (reply, part) -> assertThat(reply).contains(part));
            List<JsonNode> seen = internet.takeEvents();
            assertThat(proxied(seen)).containsExactly("CONNECT " + SITE + ":443", "CONNECT " + SITE + ":22");
            assertThat(seen)
                    .filteredOn(event -> event.has("name"))
                    .isNotEmpty()
                    .allMatch(query -> query.path("to").asText().equals(OTHER + ":53"));

            server.set("FIREPIT_EGRESS_PROXY_RESOLVES", "true");
            server.restart();
            assertThat(Probe.all(
                            sandbox,
                            tls("hidden.test", 443, "hidden.test").get("hidden.test", "/"),
                            tcp("hidden.test", 80).get("hidden.test", "/x")))
                    .allMatch(reply -> reply.contains("hello from hidden.test"));
            seen = internet.takeEvents();
            assertThat(proxied(seen)).containsExactly("CONNECT hidden.test:443", "GET http://hidden.test:80/x");
            assertThat(seen).noneMatch(event -> event.has("name"));
        } finally {
            server.set("FIREPIT_EGRESS_PROXY_RESOLVES", "false");
            server.restart();
        }
    }

    @Test
    void noSandboxExceedsTheCeiling(Internet internet) {
        try (var sandbox = createAllowingAll()) {
            List<String> results = Probe.all(
                    sandbox,
                    tls("other.test", 443, "other.test").get("other.test", "/"),
                    tcp(SITE, 80).get(SITE, "/"),
                    tls("b.test", 443, "b.test").send(request("POST /", "b.test")),
                    tls("b.test", 443, "b.test").get("b.test", "/"));
            assertThat(results.subList(0, 3)).allMatch(reply -> reply.contains("beyond what the operator allows"));
            List<JsonNode> seen = internet.takeEvents();
            assertThat(seen).filteredOn(event -> event.has("headers")).hasSize(1);
            assertThat(seen).noneMatch(event -> event.path("name").asText().equals("other.test"));
            assertThat(server.cli("network", "profiles").succeeded().stdout())
                    .containsPattern("\\(ceiling\\) +allow +GET b.test");
        }
    }

    @Test
    void aSandboxAtItsFlowLimitDoesNotAffectOthers() {
        String hog = """
                import socket, sys
                address, held = socket.gethostbyname('old.test'), []
                for _ in range(12):
                    try:
                        link = socket.create_connection((address, 5432)); link.send(b'\\1'); link.recv(1); held.append(link)
                    except ConnectionError: pass
                print(len(held), flush=True); sys.stdin.read()""";
        try (var greedy = createAllowingAll();
                var modest = createAllowingAll();
                var events =
                        EventReader.exec(greedy, Map.of("argv", List.of("python3", "-c", hog), "openStdin", true))) {
            int pid = events.until("start").path("pid").asInt();
            events.untilPrinted("stdout", "\n");
            assertThat(events.text("stdout")).isEqualTo("8\n");
            assertThat(greedy.egress())
                    .anyMatch(line -> line.path("reason").asText().equals("over_limit"));
            assertThat(modest.run("curl", "-s", "http://old.test")).startsWith("hello");
            greedy.api().delete(greedy.path("/processes/" + pid)).expect(204);
            eventually().until(() -> greedy.sh("curl -s http://old.test; true").startsWith("hello"));
        }
    }

    /** Asserts only lower bounds on time, so that a slow host can't fail it. */
    @Test
    void bandwidthAndDnsAreHeldToTheirRates(Internet internet) {
        try (var sandbox = createAllowingAll()) {
            long start = System.nanoTime();
            assertThat(sandbox.sh("curl -s http://old.test/zeros?mib=4 | wc -c"))
                    .isEqualTo((4 << 20) + "\n");
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(3500));

            internet.takeEvents();
            start = System.nanoTime();
            sandbox.run("python3", "-c", """
                    import socket
                    link = socket.socket(type=socket.SOCK_DGRAM); link.connect(('198.18.0.1', 53))
                    for _ in range(300):
                        link.send(b'id\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\1a\\4test\\0\\0\\20\\0\\1'); link.recv(512)""");
            long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
            assertThat(internet.takeEvents("dns")).hasSizeBetween(15, (int) (4 * (5 + seconds + 1) + 1));
        }
    }

    @Test
    void aLogIsBoundedAndExpiresAfterItsSandbox() {
        try (var sandbox = createAllowingAll()) {
            sandbox.sh("curl -s 'http://%s/[1-50]'".formatted(SITE));
            assertThat(sandbox.egress())
                    .extracting(line -> line.path("number").asInt())
                    .isEqualTo(IntStream.rangeClosed(31, 50).boxed().toList());
            JsonNode page = server.api()
                    .get(sandbox.path("/egress?limit=2&cursor=40"))
                    .expect(200)
                    .json();
            assertThat(page.at("/items/0/path").asText()).isEqualTo("/41");
            assertThat(page.path("next").asText()).isEqualTo("42");
            sandbox.delete();
            eventually().until(() -> server.api().get(sandbox.path("/egress")).status() == 404);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            FIREPIT_EGRESS_CEILING_ALLOW | a.test; b..test    | can't read the rule ' b..test'
            FIREPIT_EGRESS_PROXY         | socks5://me:word@x | FIREPIT_EGRESS_PROXY must read http://
            FIREPIT_EGRESS_CA_FILE       | /dev/null          | a readable file of PEM certificates
            """)
    void doctorNamesABadSetting(String variable, String value, String fault) {
        ProcessBuilder doctor = server.command("doctor");
        doctor.environment().put(variable, value);
        CommandResult run = CommandResult.of(doctor, new byte[0], Deadlines.STEP);
        assertThat(run.exitCode()).isEqualTo(1);
        assertThat(run.stdout()).contains(fault).doesNotContain("me:word");
    }
}
