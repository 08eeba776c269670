package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.Providers.URL;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Providers;
import dev.firepit.lab.SecretProbe;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;

/** Secrets whose tokens the gateway mints, against a real OAuth server, and secrets that expire. */
@ExtendWith(Lab.class)
@Tag("heavy")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MintedSecretsIT {
    private static final String ECHO = URL + "/api/echo";
    private static final String VALID = "\"valid\":true";

    private Internet internet;
    private LabServer server;
    private Providers providers;
    private LabSandbox sandbox;
    private long eventsBefore;

    @BeforeAll
    void start(Internet shared) {
        internet = shared;
        server = shared.server();
        sandbox = shared.createAllowing("*");
    }

    @BeforeEach
    void reset() {
        providers = internet.providers().reset();
        internet.takeEvents();
        sandbox = api().sandbox(sandbox.id());
        secretEvents();
    }

    @AfterEach
    void revokeAll() {
        api().items("/secrets")
                .forEach(secret ->
                        api().delete("/secrets/" + secret.path("name").asText()).expect(204));
    }

    @AfterAll
    void stop() {
        api().sandbox(sandbox.id()).delete();
    }

    private LabClient api() {
        return server.api();
    }

    private static Map<String, Object> with(Map<String, ?> body, String field, Object value) {
        var changed = new HashMap<String, Object>(body);
        changed.put(field, value);
        return changed;
    }

    private JsonNode putAndGrant(Map<String, ?> secret) {
        JsonNode made = api().putJson("/secrets/login", secret).expect(200).json();
        grant();
        return made;
    }

    private void grant() {
        sandbox.setNetwork(Map.of("allow", List.of("*"), "secrets", List.of("login")));
    }

    private JsonNode secret() {
        return api().get("/secrets/login").expect(200).json();
    }

    private String curl(String arguments) {
        return sandbox.sh("curl -sS " + arguments);
    }

    /** The events of secrets since the last call, each as its kind, its detail and its state. */
    private List<String> secretEvents() {
        var found = new ArrayList<String>();
        for (JsonNode event : api().items("/events?limit=1000&cursor=" + eventsBefore)) {
            eventsBefore = event.path("number").asLong();
            if (event.path("kind").asText().startsWith("secret_")) {
                found.add(String.join(
                                " ",
                                event.path("kind").asText(),
                                event.path("detail").asText(),
                                event.at("/details/state").asText())
                        .strip());
            }
        }
        return found;
    }

    @Test
    void manyRequestsCauseOneRenewalAndNothingRealReachesTheGuestOrTheHostsFiles() {
        Map<String, Object> body = with(providers.newSecret(), "env", "TOKEN");
        String placeholder = putAndGrant(body).path("placeholder").asText();
        providers.delayReplies(500);
        String replies = curl(
                "-Z --parallel-immediate -H \"Authorization: Bearer $TOKEN\" -H 'X-Own: kept' '" + ECHO + "?[1-8]'");
        String stars = "*".repeat(providers.accessTokens().getFirst().length());
        assertThat(replies)
                .isEqualTo("{%s,\"token\":\"%s\",\"own\":\"kept\"}"
                        .formatted(VALID, stars)
                        .repeat(8));

        JsonNode own = LabClient.parse(curl("-d grant_type=refresh_token -d refresh_token=$TOKEN " + URL + "/token"));
        assertThat(List.of(own.path("access_token"), own.path("refresh_token")))
                .allMatch(token -> token.asText().equals(placeholder));
        assertThat(providers.calls()).isOne();

        // The provider has replaced the refresh token in this body, and would revoke the login if it saw that again.
        api().putJson("/secrets/login", body).expect(200);
        assertThat(server.cli("secret", "renew", "login").succeeded().stdout()).isEqualTo("login\n");
        assertThat(curl("-H \"Authorization: Bearer $TOKEN\" " + ECHO)).contains(VALID);
        assertThat(providers.accessTokens()).hasSize(2);
        assertThat(server.cli("secret", "ls").succeeded().stdout()).containsPattern("login +\\$TOKEN +oauth +ready");

        var real = new ArrayList<>(List.of(Providers.CLIENT_SECRET));
        real.add(LabClient.parse(LabClient.toJson(body))
                .at("/oauth/refreshToken")
                .asText());
        real.addAll(providers.accessTokens());
        real.addAll(providers.refreshTokens());
        assertNowhere(real);
    }

    /** Looks in a full checkpoint, the catalog, the server's log and the API's replies. */
    private void assertNowhere(List<String> texts) {
        String canary = UUID.randomUUID().toString();
        sandbox.run("sh", "-c", "echo $0 >/dev/shm/canary", canary);
        Path snapshot = server.snapshotMadeBy(() -> sandbox.checkpoint(Map.of()));
        String found = CommandResult.of(
                        "sh",
                        "-c",
                        """
                tar -cSf - "$1" "$2"/catalog.db* "$2"/../serve.log 2>/dev/null | grep -aoF -e "$0" | sort -u
                """,
                        canary + "\n" + String.join("\n", texts),
                        snapshot.toString(),
                        server.dataDir().toString())
                .stdout();
        assertThat(found).isEqualTo(canary + "\n");
        String shown = sandbox.egress()
                + api().get("/secrets").text()
                + api().get("/events?limit=1000").text()
                + api().get("/audit?limit=1000").text();
        assertThat(shown).doesNotContain(texts);
        sandbox.checkpoints()
                .forEach(made ->
                        api().delete("/checkpoints/" + made.path("id").asText()).expect(204));
    }

    @Test
    void a401CausesOneRenewalAndMoreOfThemCauseNone() {
        putAndGrant(providers.newSecret());
        api().post("/secrets/login/renew").expect(200);
        providers.revokeAccessToken();
        String replies = curl("-w ' %{http_code}\\n' " + ECHO + " " + ECHO + " '" + URL + "/api/refuse?[1-5]' " + ECHO);
        assertThat(replies.lines().map(line -> line.substring(line.length() - 3)))
                .containsExactly("401", "200", "401", "401", "401", "401", "401", "200");
        assertThat(providers.calls()).isEqualTo(2);
    }

    @Test
    void anEditThatWouldUseASpentRefreshTokenIsRefusedAndTheLoginLives() {
        Map<String, Object> body = providers.newSecret();
        putAndGrant(body);
        api().post("/secrets/login/renew").expect(200);
        JsonNode problem =
                api().putJson("/secrets/login", with(body, "env", "TOKEN")).problem(400, "invalid_request");
        assertThat(problem.path("field").asText()).isEqualTo("oauth.refreshToken");
        api().post("/secrets/login/renew").expect(200);
        assertThat(curl(ECHO)).contains(VALID);
    }

    @Test
    void aRevokedLoginShowsOnTheSecretInAnEventAndInThe502UntilItIsAuthorisedAgain() {
        byte[] refreshToken = (providers.login("public") + "\r\n").getBytes(UTF_8);
        String command = "secret set login --host %s/api --oauth %s/token --client-id public --scope read"
                .formatted(Providers.HOST, URL);
        server.cli(refreshToken, command.split(" ", -1)).succeeded();
        grant();
        api().post("/secrets/login/renew").expect(200);
        providers.revokeLogin();
        assertThat(curl("-i '" + ECHO + "?[1-3]'"))
                .containsSubsequence(
                        "401", "502", "renewal_failed", "'login' must be authorised again", "invalid_grant");
        assertThat(providers.calls()).isEqualTo(2);
        assertThat(secret().path("state").asText()).isEqualTo("needs_authorization");
        assertThat(secret().path("failure").asText()).contains("400 with the error invalid_grant");
        assertThat(secretEvents()).containsExactly("secret_renewal_failed login needs_authorization");

        server.cli(providers.login("public").getBytes(UTF_8), "secret", "rotate", "login")
                .succeeded();
        assertThat(curl(ECHO)).contains(VALID);
    }

    @Test
    void aProviderThatIsDownIsAskedLessOftenAndTheSecretRecovers() {
        var oauth = Map.of(
                "tokenUrl",
                URL + "/token",
                "clientId",
                "machine",
                "clientSecret",
                Providers.MACHINE_SECRET,
                "clientAuth",
                "post",
                "scopes",
                List.of("read"));
        putAndGrant(Map.of("oauth", oauth, "hosts", List.of(Providers.HOST + "/api")));
        providers.setFault("down");
        assertThat(curl("'" + ECHO + "?[1-20]'").lines())
                .hasSize(20)
                .allMatch(line -> line.contains("'login' couldn't be renewed: the token endpoint answered 503"));
        assertThat(providers.calls()).isBetween(1, 3);
        assertThat(secret().path("state").asText()).isEqualTo("failing");

        providers.setFault("");
        eventually().until(() -> curl(ECHO).contains(VALID));
        assertThat(secret().path("state").asText()).isEqualTo("ready");
        assertThat(secretEvents()).containsExactly("secret_renewal_failed login failing", "secret_recovered login");
    }

    @Test
    @Tag("long")
    void aTokenIsRenewedBeforeItExpiresAndNoRequestWaitsForThat() {
        putAndGrant(providers.newSecret());
        providers.setLifetime(40);
        JsonNode first = api().post("/secrets/login/renew").expect(200).json();
        Instant expiry = Instant.parse(first.path("tokenExpiresAt").asText());
        providers.setFault("lose");
        eventually().until(() -> {
            assertThat(curl(ECHO)).contains(VALID);
            return providers.calls() == 2;
        });
        assertThat(Instant.now()).isBetween(expiry.minusSeconds(10), expiry);
        // A restart ends the renewal that the provider is holding.
        server.kill();
        server.restart();
    }

    @Test
    @Tag("long")
    void afterAKillDuringARenewalTheSecretWorksOrSaysThatItMustBeAuthorisedAgain() {
        putAndGrant(providers.newSecret());
        api().post("/secrets/login/renew").expect(200);

        killDuringRenewal("stall");
        api().post("/secrets/login/renew").expect(200);
        assertThat(api().sandbox(sandbox.id()).run("curl", "-sS", ECHO)).contains(VALID);

        killDuringRenewal("lose");
        assertThat(api().post("/secrets/login/renew")
                        .problem(502, "renewal_failed")
                        .path("detail")
                        .asText())
                .contains("must be authorised again", "secret rotate login");
        assertThat(api().sandbox(sandbox.id()).run("curl", "-sS", ECHO)).contains("must be authorised again");
    }

    private void killDuringRenewal(String fault) {
        int before = providers.calls();
        providers.setFault(fault);
        var renewal = CompletableFuture.runAsync(() -> api().post("/secrets/login/renew"), Thread::startVirtualThread);
        eventually().until(() -> providers.calls() > before);
        server.kill();
        eventually().until(renewal::isDone);
        providers.setFault("");
        server.restart();
    }

    @Test
    void aGitHubAppsTokenIsNarrowedAndServesGitAndTheApi() {
        String key = providers.newAppKey();
        var app = Map.of(
                "appId",
                Providers.APP_ID,
                "installationId",
                Providers.INSTALLATION_ID,
                "privateKey",
                key,
                "repositories",
                List.of("app"),
                "permissions",
                Map.of("contents", "read"),
                "apiUrl",
                URL + "/");
        String placeholder = putAndGrant(Map.of("githubApp", app, "hosts", List.of("a.test"), "env", "GH_TOKEN"))
                .path("placeholder")
                .asText();
        String printed = sandbox.sh("""
                git ls-remote https://a.test/team/app.git HEAD
                curl -sS -H "Authorization: token $GH_TOKEN" https://a.test/reflect \\
                  --next -sS -X POST %s/app/installations/77/access_tokens""".formatted(URL));
        assertThat(printed).containsSubsequence("\tHEAD", "<Bearer **************>", "{\"token\":\"" + placeholder);
        assertThat(internet.takeEvents("http")
                        .getLast()
                        .at("/headers/authorization")
                        .asText())
                .isEqualTo("Bearer " + Providers.INSTALLATION_TOKEN);
        assertThat(providers.appRequests())
                .containsExactly(
                        LabClient.parse("{\"repositories\":[\"app\"],\"permissions\":{\"contents\":\"read\"}}"));
        assertNowhere(List.of(
                Providers.INSTALLATION_TOKEN, key.lines().toList().get(9).substring(0, 24)));

        providers.newAppKey();
        assertThat(api().post("/secrets/login/renew")
                        .problem(502, "renewal_failed")
                        .toString())
                .contains("answered 401", "private key");
    }

    @Test
    void aHeaderRuleCanCarryAMintedToken() {
        putAndGrant(with(providers.newSecret(), "hosts", List.of("a.test")));
        sandbox.setNetwork(Map.of());
        SecretProbe.updateAsE2b(sandbox, SecretProbe.headerRules(Map.of("x-token", "${e2b.secrets.login}")));
        assertThat(SecretProbe.sentBy(sandbox, internet, "x-token").values())
                .hasSize(1)
                .isSubsetOf(providers.accessTokens());
        SecretProbe.updateAsE2b(sandbox, Map.of());
    }

    @Test
    void anExpiredSecretStopsOnlyTheRequestsThatWouldCarryIt() {
        Instant expiry = Instant.now().plusSeconds(2);
        putAndGrant(Map.of("value", "fixed-value", "hosts", List.of("a.test"), "env", "KEY", "expiresAt", "" + expiry));
        eventually().until(() -> secret().path("state").asText().equals("expired"));
        assertThat(curl("-i -H \"X-Key: $KEY\" https://a.test/with --next -sS https://a.test/without"))
                .containsSubsequence("403", "secret_expired", "'login' expired at", "hello from a.test");
        assertThat(internet.takeRequests()).containsExactly("GET a.test/without");

        api().post("/secrets/login/rotate", Map.of("value", "next-value")).problem(400, "invalid_request");
        server.cli("next-value".getBytes(UTF_8), "secret", "rotate", "login", "--ttl", "600")
                .succeeded();
        curl("-H \"X-Key: $KEY\" https://a.test/");
        assertThat(SecretProbe.arrived(internet, "x-key")).containsValue("next-value");
    }

    @Test
    void aTokenEndpointPassesTheGatewaysGuards() {
        providers.setFault("redirect");
        Map.of(
                        URL + "/token",
                        "307, and redirects aren't followed",
                        "https://loop.test/token",
                        "loop.test has a private address",
                        "https://bad.test/token",
                        "couldn't verify bad.test")
                .forEach((url, reason) -> {
                    api().putJson("/secrets/login", oauthAt(url)).expect(200);
                    assertThat(api().post("/secrets/login/renew")
                                    .problem(502, "renewal_failed")
                                    .toString())
                            .contains(reason);
                });
        assertThat(internet.takeRequests()).isEmpty();
    }

    private static Map<String, Object> oauthAt(String url) {
        var oauth = Map.of("tokenUrl", url, "clientId", "id", "clientSecret", "hidden-value");
        return Map.of("oauth", oauth, "hosts", List.of("a.test"));
    }

    @Test
    void aBadSecretIsRefusedByField() {
        Map<String, Object> good = oauthAt(URL + "/token");
        var hosts = Map.of("hosts", List.of("a.test"));
        var aws = Map.of("accessKeyId", "id", "secretAccessKey", "hidden-value", "services", List.of("s3"));
        var app =
                Map.of("appId", "1", "installationId", "2", "privateKey", "hidden-value", "repositories", List.of("a"));
        List.of(
                        Map.entry(oauthAt("http://a.test/token"), "oauth.tokenUrl"),
                        Map.entry(oauthAt("https://banned.zone.test/token"), "oauth.tokenUrl"),
                        Map.entry(oauthAt("https://me:hidden-value@a.test/"), "oauth.tokenUrl"),
                        Map.entry(with(hosts, "oauth", Map.of("tokenUrl", URL, "clientId", "id")), "oauth"),
                        Map.entry(with(good, "value", "hidden-value"), "value"),
                        Map.entry(with(good, "expiresAt", "2020-01-01T00:00:00Z"), "expiresAt"),
                        Map.entry(with(good, "expiresAt", "tomorrow"), "expiresAt"),
                        Map.entry(with(hosts, "githubApp", app), "githubApp.privateKey"),
                        Map.entry(
                                with(hosts, "githubApp", with(app, "repositories", List.of("team/app"))),
                                "githubApp.repositories"),
                        Map.entry(with(hosts, "aws", with(aws, "services", List.of("sts"))), "aws.services"),
                        Map.entry(with(hosts, "aws", with(aws, "services", List.of("*"))), "aws.services"),
                        Map.entry(with(with(hosts, "aws", aws), "env", "KEY"), "aws"))
                .forEach(fault -> {
                    JsonNode problem =
                            api().putJson("/secrets/login", fault.getKey()).problem(400, "invalid_request");
                    assertThat(problem.path("field").asText()).isEqualTo(fault.getValue());
                    assertThat(problem.toString()).doesNotContain("hidden-value");
                });
        api().putJson("/secrets/login", with(hosts, "aws", aws)).expect(200);
        api().post("/secrets/login/renew").problem(409, "wrong_state");
    }
}
