package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.Internet.OTHER;
import static dev.firepit.lab.Internet.SITE;
import static dev.firepit.lab.Probe.tcp;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Probe;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** How a network policy is changed, logged and kept through a sandbox's lifecycle. */
@ExtendWith(Lab.class)
class NetworkPolicyIT {
    private static final String HOLD_OPEN = """
            import socket, sys
            def link(host, port, first):
                made = socket.create_connection((host, port)); made.sendall(first); made.recv(999)
                return made
            def fate(made):
                try:
                    made.sendall(b'\\1'); made.recv(999); made.recv(999); return 'open'
                except ConnectionError: return 'reset'
            stream, kept = link('a.test', 5432, b'\\1'), link('b.test', 5432, b'\\1')
            reply = link('a.test', 80, b'GET /zeros?mib=9999 HTTP/1.1\\r\\nHost: a.test\\r\\n\\r\\n')
            datagrams = socket.socket(type=socket.SOCK_DGRAM); datagrams.connect(('203.0.113.11', 7))
            datagrams.send(b'before'); datagrams.recv(99)
            print('open', flush=True); sys.stdin.readline()
            datagrams.send(b'after')
            kept.sendall(b'\\1kept'); print(fate(stream), fate(reply), kept.recv(99)[1:].decode())
            """;

    private static List<String> statuses(LabSandbox sandbox) {
        return Probe.all(
                        sandbox,
                        tcp("a.test", 80).get("a.test", "/"),
                        tcp("b.test", 80).get("b.test", "/"))
                .stream()
                .map(reply -> reply.replaceFirst("(?s)HTTP/1.1 (\\d+).*", "$1"))
                .toList();
    }

    @Test
    void aChangeClosesWhatItForbidsAndNothingElse(Internet internet) {
        try (var sandbox = internet.createAllowing("a.test:80,5432", "b.test:5432", OTHER);
                var events = EventReader.exec(
                        sandbox, Map.of("argv", List.of("python3", "-c", HOLD_OPEN), "openStdin", true))) {
            int pid = events.until("start").path("pid").asInt();
            events.untilPrinted("stdout", "open\n");
            sandbox.setNetwork(Map.of("allow", List.of("b.test:5432")));
            assertThat(CommandResult.of("ss", "-Htn", "dst", SITE).stdout().lines())
                    .singleElement()
                    .asString()
                    .contains(":5432");
            internet.takeEvents();

            sandbox.api()
                    .post(sandbox.path("/processes/" + pid + "/stdin"), "\n")
                    .expect(204);
            events.until("exit");
            assertThat(events.text("stdout")).as(events.text("stderr")).isEqualTo("open\nreset reset kept\n");
            assertThat(internet.takeEvents())
                    .extracting(seen -> seen.path("data").asText())
                    .containsExactly("\1kept");
        }
    }

    @Test
    void aLockDownHoldsAcrossPauseSuspendForkRollbackAndTheServersDeath(Internet internet) {
        try (var sandbox = internet.createAllowing("a.test:22,80", "b.test")) {
            assertThat(statuses(sandbox)).containsExactly("200", "200");
            String virtualAddress =
                    sandbox.sh("getent hosts a.test | cut -d' ' -f1").strip();
            String earlier = sandbox.checkpoint(Map.of());
            sandbox.suspend();
            sandbox.api()
                    .post(sandbox.path("/network/add"), Map.of("deny", List.of("b.test")))
                    .expect(200);
            sandbox.resume();
            assertThat(statuses(sandbox)).containsExactly("200", "403");
            sandbox.rollBack(Map.of("checkpoint", earlier));
            sandbox.pause();
            sandbox.resume();
            try (var child = sandbox.fork(Map.of()).getFirst();
                    var copy = sandbox.api().create(Map.of("checkpoint", earlier))) {
                assertThat(statuses(child)).containsExactly("200", "403");
                assertThat(statuses(copy)).containsExactly("403", "403");
                sandbox.run(
                        "sh",
                        "-c",
                        "mkfifo go; (for i in $(seq 600); do curl -s http://%s/down -H 'Host: a.test' || break; sleep 0.2; done; echo $i >go) >/dev/null 2>&1 &"
                                .formatted(SITE));
                eventually().until(() -> internet.takeRequests().contains("GET a.test/down"));
                internet.server().kill();
                eventually()
                        .during(Deadlines.seconds(2))
                        .until(() -> internet.takeEvents().isEmpty());
                internet.server().restart();
                assertThat(Integer.parseInt(sandbox.sh("cat go").strip())).isLessThan(600);
                assertThat(tcp(virtualAddress, 22).with("until", "\n").from(sandbox))
                        .startsWith("SSH-2.0-lab");
                assertThat(statuses(sandbox)).containsExactly("200", "403");
                assertThat(statuses(child)).containsExactly("200", "403");
            }
            sandbox.checkpoints()
                    .forEach(made -> sandbox.api()
                            .delete("/checkpoints/" + made.path("id").asText()));
        }
    }

    @Test
    void aBadPolicyIsRefusedByNameAndTheOldOneStays(Internet internet) {
        try (var sandbox =
                internet.create(Map.of("allow", List.of(" HTTPS://B.Test./ "), "profiles", List.of("read-a")))) {
            Map<Map<String, ?>, String> faults = Map.of(
                    Map.of("allow", List.of("a.test", "b.test:99999")), "allow[1]: can't read the rule 'b.test:99999'",
                    Map.of("deny", List.of("passthrough a.test")), "deny: passthrough is for allow rules",
                    Map.of("allow", List.of("banned.zone.test")), "beyond the ceiling",
                    Map.of("profiles", List.of("nope")), "define read-a",
                    Map.of("secrets", List.of("nope")), "there is no secret 'nope'");
            faults.forEach((network, detail) -> {
                assertThat(sandbox.api()
                                .putJson(sandbox.path("/network"), network)
                                .problem(400, "invalid_request")
                                .path("detail")
                                .asText())
                        .contains(detail);
                sandbox.api().post("/sandboxes", Map.of("network", network)).problem(400, "invalid_request");
            });
            assertThat(sandbox.get().at("/network/allow").toString()).isEqualTo("[\"b.test\"]");
            assertThat(statuses(sandbox)).containsExactly("200", "200");
            assertThat(tcp("a.test", 80).get("a.test", "/admin").from(sandbox)).contains("403", "by 'a.test/admin'");
        }
    }

    @Test
    void theLogCanBeFollowedAndOutlivesItsSandbox(Internet internet) {
        LabServer server = internet.server();
        try (var sandbox = server.api().create();
                var events = EventReader.get(sandbox, "/egress/follow?decision=refused")) {
            assertThat(server.cli("network", "add", sandbox.id(), "--allow", "post a.test")
                            .succeeded()
                            .stdout())
                    .contains("allow  POST a.test");
            sandbox.sh("curl -sd 12345 'https://a.test/v1?token=hidden' --next -s http://b.test/x");
            JsonNode refused = events.until(
                            event -> event.at("/line/protocol").asText().equals("http"))
                    .path("line");
            assertThat(refused.toString())
                    .contains("\"reason\":\"not_allowed\"", "\"wouldAllow\":\"b.test\"", "\"path\":\"/x\"");
            sandbox.delete();
            events.until("end");

            JsonNode allowed = sandbox.egress().stream()
                    .filter(line -> line.has("status") && !line.path("open").asBoolean())
                    .findFirst()
                    .orElseThrow();
            assertThat(Instant.parse(allowed.path("time").asText())).isBefore(Instant.now());
            ((ObjectNode) allowed).remove(List.of("number", "time"));
            assertThat(allowed).isEqualTo(LabClient.parse("""
                    {"decision":"allowed","protocol":"https","host":"a.test","port":443,"address":"203.0.113.10",
                     "method":"POST","path":"/v1","status":200,"rule":"POST a.test","secrets":[],
                     "sentBytes":5,"receivedBytes":18,"open":false}"""));
            assertThat(server.cli("network", "log", "-f", sandbox.id())
                            .succeeded()
                            .stdout())
                    .contains("allowed https POST a.test:443/v1 200 sent=5 received=18", "refused dns   b.test")
                    .doesNotContain("hidden");
        }
        server.api().get("/sandboxes/nosuch/egress").problem(404, "sandbox_not_found");
    }
}
