package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabAgent;
import dev.firepit.lab.LabApprovals;
import dev.firepit.lab.LabApprovals.Held;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Probe;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Requests under an ask rule wait for a person's answer. */
@ExtendWith(Lab.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ApprovalsIT {
    private static final Map<String, List<String>> ASK = Map.of("ask", List.of("a.test"));

    private Internet internet;
    private LabTenant tenant;
    private LabClient api;
    private LabSandbox sandbox;
    private LabApprovals approvals;

    @BeforeAll
    void create(Internet internet) {
        this.internet = internet;
        tenant = LabTenant.make(internet.server().api());
        api = tenant.api();
        sandbox = api.create();
        approvals = new LabApprovals(sandbox);
    }

    @BeforeEach
    void askAboutOneHost() {
        sandbox.setNetwork(ASK);
        internet.takeEvents();
    }

    @AfterAll
    void delete() {
        tenant.close();
    }

    @ParameterizedTest
    @CsvSource({"--http1.1, 1.1", "--http2, 2"})
    void nothingLeavesBeforeTheAnswerAndThenAllOfTheRequestDoes(String option, String version) {
        String digest = sandbox.sh("{ printf start; head -c 1500000 /dev/zero | tr '\\0' x; } | tee body | sha256sum")
                .substring(0, 64);
        Held held =
                approvals.curl(option + " -H 'Expect: 100-continue' --data-binary @body 'https://a.test/digest?n=1'");

        JsonNode shown = held.approval();
        assertThat(List.of("sandbox", "method", "host", "path", "query", "rule", "bodyComplete"))
                .map(field -> shown.path(field).asText())
                .containsExactly(sandbox.id(), "POST", "a.test", "/digest", "n=1", "a.test", "false");
        assertThat(shown.path("body").asText()).isEqualTo("start" + "x".repeat(8187));
        assertThat(internet.takeEvents()).isEmpty();

        assertThat(held.answer("allow")).isEqualTo("%s 200 HTTP/%s exit=0\n".formatted(digest, version));
        assertThat(internet.takeRequests()).containsExactly("POST a.test/digest?n=1");
        assertThat(approvals.events(held))
                .hasSize(2)
                .startsWith("approval_requested POST https://a.test/digest")
                .anyMatch(event -> event.startsWith("approval_allowed POST https://a.test/digest, by the key '"));
        assertThat(sandbox.egress())
                .anyMatch(line -> line.path("detail").asText().endsWith(held.id()));
        api.post(held.path(), Map.of("decision", "allow")).problem(404, "approval_not_found");
    }

    @Test
    void readsAreFreeAndADeniedWriteLeavesItsConnectionUsable() {
        api.putJson("/secrets/token", Map.of("value", "the-real-token", "hosts", List.of("a.test")))
                .expect(200);
        sandbox.setNetwork(
                Map.of("allow", List.of("GET a.test"), "ask", List.of("a.test"), "secrets", List.of("token")));
        Held held = approvals.curl("--http1.1 -H 'Cookie: a=hush' -d title=Bug https://a.test/issues"
                + " --next -sS --http1.1 -w 'connects=%{num_connects} ' https://a.test/read");

        assertThat(held.approval().path("body").asText()).isEqualTo("title=Bug");
        assertThat(held.approval().path("bodyComplete").asBoolean()).isTrue();
        assertThat(held.approval().toString()).contains("Cookie: ***").doesNotContain("hush", "the-real-token");
        assertThat(held.answer("deny")).contains("denied it", " 403 ", "hello from a.test", "connects=0");
        assertThat(internet.takeRequests()).containsExactly("GET a.test/read");

        approvals.curl("-X DELETE https://a.test/issues/1").answer("allow");
        assertThat(internet.takeEvents("http"))
                .map(request -> request.at("/headers/authorization").asText())
                .containsExactly("Bearer the-real-token");
    }

    @Test
    void alwaysAddsARuleThatAlsoReleasesTheLikeOfItAndNoOther() {
        Held first = approvals.curl("-d 1 http://a.test/issues");
        Held alike = approvals.curl("-d 2 http://a.test/issues");
        Held other = approvals.curl("-X PUT -d 3 http://a.test/issues");

        assertThat(internet.server()
                        .cli("approvals", "allow", first.id(), "--always", "--tenant", tenant.name())
                        .succeeded()
                        .stderr())
                .contains("added the allow rule 'POST a.test/issues'");
        assertThat(List.of(first.result(), alike.result())).allMatch(result -> result.contains(" 200 "));
        assertThat(approvals.events(first).getLast()).startsWith("approval_allowed");
        assertThat(approvals.events(alike).getLast()).contains("approval_withdrawn", "the policy now allows it");
        assertThat(approvals.waiting()).containsExactly(other.approval());

        api.post(other.path(), Map.of("decision", "deny", "always", true)).expect(200);
        assertThat(other.result()).contains(" 403 ");
        assertThat(api.get(sandbox.path("/network")).json()).isEqualTo(LabClient.parse("""
                        {"allow": ["POST a.test/issues"], "ask": ["a.test"], "deny": ["PUT a.test/issues"],
                         "profiles": [], "secrets": []}"""));
        assertThat(internet.takeRequests()).containsExactly("POST a.test/issues", "POST a.test/issues");
    }

    @Test
    void onlyAKeyOfTheTenantThatMayUseItAnswers() {
        Held held = approvals.curl("-d secret 'http://a.test/x?secret'");
        var allow = Map.of("decision", "allow");
        LabClient reader = tenant.withScope("read");

        assertThat(reader.get(held.path()).expect(200).text())
                .contains("a.test")
                .doesNotContain("secret");
        reader.post(held.path(), allow).problem(403, "forbidden");
        tenant.withScope("agent").post(held.path(), allow).problem(403, "forbidden");
        tenant.operator().get(held.path()).problem(404, "approval_not_found");
        tenant.operator().post(held.path(), allow).problem(404, "approval_not_found");
        api.post(held.path(), Map.of("decision", "yes")).problem(400, "invalid_request");

        sandbox.setNetwork(Map.of());
        assertThat(held.result()).contains("doesn't allow POST", " 403 ");
        assertThat(approvals.waiting()).isEmpty();
        assertThat(internet.takeEvents()).isEmpty();
    }

    @Test
    void anAskRuleThatCouldNeverAskIsRefused() {
        assertThat(List.of(
                        api.post(sandbox.path("/network/add"), Map.of("allow", List.of("*.test"))),
                        api.putJson(
                                sandbox.path("/network"),
                                Map.of("profiles", List.of("read-a"), "ask", List.of("GET a.test/v1"))),
                        api.post("/sandboxes", Map.of("network", Map.of("ask", List.of("banned.zone.test")))),
                        api.post("/builds", Map.of("template", "t", "dockerfile", "FROM base", "network", ASK))))
                .map(reply ->
                        reply.problem(400, "invalid_request").path("detail").asText())
                .satisfiesExactly(
                        detail -> assertThat(detail).contains("'a.test' would never ask", "'*.test'"),
                        detail -> assertThat(detail).contains("would never ask", "'GET a.test'"),
                        detail -> assertThat(detail).contains("ceiling"),
                        detail -> assertThat(detail).contains("a build can't wait for approval"));
        try (var agent = LabAgent.make(api, Map.of())) {
            assertThat(api.post(agent.policyPath() + "/add", ASK)
                            .expect(200)
                            .json()
                            .at("/ask/0")
                            .asText())
                    .isEqualTo("a.test");
        }
    }

    @Test
    @Tag("long")
    void anAskRuleWinsOverTheWholeInternetAndAdmitsNoOtherProtocol() {
        sandbox.setNetwork(Map.of("allow", List.of("*"), "ask", List.of("POST a.test", "b.test")));
        assertThat(sandbox.sh("curl -sS https://a.test/ https://other.test/"))
                .contains("from a.test", "from other.test");
        internet.takeEvents();

        Held byAddress = approvals.curl("-d 1 --resolve a.test:443:%s https://a.test/".formatted(Internet.SITE));
        Held overridden = approvals.curl("-H 'X-HTTP-Method-Override: POST' http://a.test/");
        assertThat(overridden.approval().path("method").asText()).isEqualTo("GET,POST");
        assertThat(Probe.tcp("b.test", 7000).send("\1hello").from(sandbox)).contains("ConnectionResetError");
        assertThat(sandbox.egress())
                .anyMatch(line -> line.path("detail").asText().contains("only HTTP requests can wait"));
        assertThat(List.of(byAddress.answer("deny"), overridden.answer("deny"))).allMatch(text -> text.contains("403"));
        assertThat(internet.takeEvents())
                .allMatch(event -> event.path("kind").asText().equals("dns"));
    }

    @ParameterizedTest
    @Tag("long")
    @CsvSource({"http://a.test/", "--http1.1 https://a.test/", "--http2 https://a.test/"})
    void aClientThatHangsUpWithdrawsItsRequest(String target) {
        Held held = approvals.curl("-d 1 " + target + " & echo $! >pid; wait");
        sandbox.sh("kill $(cat pid)");

        assertThat(approvals.events(held).getLast()).contains("approval_withdrawn", "the client went away");
        api.post(held.path(), Map.of("decision", "allow")).problem(404, "approval_not_found");
        assertThat(internet.takeEvents()).isEmpty();
    }

    @Test
    @Tag("long")
    void anApprovedStreamOutlivesAChangeOfPolicyThatStillAsks() {
        Held held = approvals.curl("-N https://a.test/events");
        api.post(held.path(), Map.of("decision", "allow")).expect(200);
        eventually().until(() -> sandbox.sh("cat " + held.output()).contains("first"));

        api.post(sandbox.path("/network/add"), Map.of("allow", List.of("b.test")))
                .expect(200);
        sandbox.sh("curl -s http://b.test/release");
        assertThat(held.result()).contains("second", "exit=0");
    }

    @Test
    @Tag("long")
    void aWaitSurvivesAPauseAndIdlenessButNotASuspendOrADelete() {
        LabSandbox own = api.create(Map.of("network", ASK));
        var ownApprovals = new LabApprovals(own);
        Held paused = ownApprovals.curl("-d 1 http://a.test/paused");
        own.pause();
        api.post(paused.path(), Map.of("decision", "allow")).expect(200);
        own.resume();
        assertThat(paused.result()).contains(" 200 ");

        Held suspended = ownApprovals.curl("-d 1 http://a.test/suspended");
        api.patch(own.path(""), Map.of("policy", Map.of("suspendAfterIdleSeconds", 1)))
                .expect(200);
        eventually().during(Deadlines.seconds(4)).until(() -> own.state().equals("running"));
        api.patch(own.path(""), Map.of("policy", Map.of("suspendAfterIdleSeconds", 3600)))
                .expect(200);
        own.suspend();
        assertThat(ownApprovals.waiting()).isEmpty();
        assertThat(ownApprovals.events(suspended).getLast()).contains("approval_withdrawn", "stopped");
        own.resume();
        assertThat(suspended.result()).contains("reset");

        Held deleted = ownApprovals.curl("-d 1 http://a.test/deleted");
        own.delete();
        assertThat(ownApprovals.waiting()).isEmpty();
        api.post(deleted.path(), Map.of("decision", "allow")).problem(404, "approval_not_found");
        assertThat(internet.takeRequests()).containsExactly("POST a.test/paused");
    }

    @Test
    @Tag("long")
    void waitsAreBoundedInNumberAndTimeAndEndWithTheServer() {
        var settings = Map.of("FIREPIT_POOL_MAX", "0", "FIREPIT_EGRESS_MAX_APPROVALS", "1");
        try (var server = LabServer.start(settings)) {
            LabSandbox before = server.api().create(Map.of("network", ASK));
            Held killed = new LabApprovals(before).curl("-d 1 http://a.test/");
            assertThat(before.sh("curl -si -d 2 http://a.test/"))
                    .contains("403 Forbidden", "too_many_approvals", "which is its limit");

            server.kill();
            server.set("FIREPIT_EGRESS_APPROVAL_SECONDS", "3");
            server.restart();
            try (LabSandbox after = server.api().sandbox(before.id())) {
                var restarted = new LabApprovals(after);
                assertThat(restarted.events(killed).getLast()).contains("approval_withdrawn", "the server stopped");
                assertThat(restarted.waiting()).isEmpty();
                assertThat(new Held(after, killed.output(), killed.approval()).result())
                        .contains("reset");

                Held ignored = restarted.curl("-i -d 3 http://a.test/");
                assertThat(ignored.result()).contains("403 Forbidden", "approval_expired", "within 3 seconds");
                assertThat(restarted.events(ignored).getLast()).startsWith("approval_expired");
            }
        }
        assertThat(internet.takeEvents()).isEmpty();
    }
}
