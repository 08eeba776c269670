package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.Internet.OTHER;
import static dev.firepit.lab.Probe.request;
import static dev.firepit.lab.Probe.tcp;
import static dev.firepit.lab.Probe.tls;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Probe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * The gateway injects secrets only where they are bound, and neither a guest nor the host's files ever hold their
 * values.
 */
@ExtendWith(Lab.class)
class SecretsIT {
    private final String value = "sk/" + UUID.randomUUID();
    private final String stars = "*".repeat(value.length());
    private final Internet internet;
    private final LabClient api;

    SecretsIT(Internet internet) {
        this.internet = internet;
        api = internet.server().api();
    }

    @AfterEach
    void revokeAll() {
        api.items("/secrets")
                .forEach(secret ->
                        api.delete("/secrets/" + secret.path("name").asText()).expect(204));
    }

    private JsonNode put(String name, Map<String, ?> binding, String... hosts) {
        var secret = new HashMap<String, Object>(binding);
        secret.putAll(Map.of("value", value, "hosts", List.of(hosts)));
        return api.putJson("/secrets/" + name, secret).expect(200).json();
    }

    private LabSandbox createWithSecrets(String... secrets) {
        return internet.create(Map.of("allow", List.of("*"), "secrets", List.of(secrets)));
    }

    private List<String> receivedHeaders(String header) {
        return internet.takeEvents("http").stream()
                .map(request -> request.path("headers").path(header).asText())
                .toList();
    }

    private static Probe get(String host, String path) {
        return tls(host, 443, host).get(host, path);
    }

    private static String basic(String login) {
        return "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8));
    }

    @Test
    void aHeaderIsSetOnlyWhereTheSecretIsBound() {
        put("bearer", Map.of(), "GET,POST a.test/v1");
        put("basic", Map.of("basicUser", "me"), "b.test");
        put("own", Map.of("header", "Authorization: Token k={secret}"), "old.test");
        put("ungranted", Map.of(), "a.test");
        try (var sandbox = createWithSecrets("bearer", "basic", "own")) {
            Probe.all(
                    sandbox,
                    tls("a.test", 443, "a.test").send(request("POST /v1/x", "a.test", "authorization: mine")),
                    get("b.test", "/"),
                    get("old.test", "/"),
                    get("a.test", "/v2"),
                    get("a.test", "/v1/../v2"),
                    tls("a.test", 443, "a.test").send(request("DELETE /v1", "a.test")),
                    tcp("a.test", 80).get("a.test", "/v1"));
            assertThat(receivedHeaders("authorization"))
                    .containsExactly("Bearer " + value, basic("me:" + value), "Token k=" + value, "", "", "", "");
            assertThat(sandbox.egress())
                    .filteredOn(line -> !line.path("secrets").isEmpty())
                    .extracting(line -> line.at("/secrets/0").asText())
                    .containsExactly("bearer", "basic", "own");
        }
    }

    @Test
    void aPlaceholderIsSwappedForAnyMethodButNeverInABodyOrForAnotherHost() {
        String placeholder =
                put("key", Map.of("env", "KEY"), "a.test").path("placeholder").asText();
        put("url", Map.of("env", "URL_KEY", "inUrl", true), "old.test");
        try (var sandbox = internet.create(
                Map.of("allow", List.of("a.test", "b.test", "old.test"), "secrets", List.of("key", "url")))) {
            String printed = sandbox.sh("""
                    curl -sX PURGE -H "Authorization: k $KEY" "https://a.test/?$KEY" \\
                      --next -su "me:$KEY" https://a.test --next -sH "Authorization: $KEY" https://b.test \\
                      --next -s "https://old.test/bot$URL_KEY/x" --next -sX PUT -d "$KEY" https://a.test/store/kept""");
            assertThat(printed).endsWith(placeholder);
            List<JsonNode> seen = internet.takeEvents("http");
            assertThat(seen)
                    .extracting(request -> request.at("/headers/authorization").asText())
                    .containsExactly("k " + value, basic("me:" + value), placeholder, "", "");
            assertThat(seen.get(0).path("target").asText()).isEqualTo("/?" + placeholder);
            assertThat(seen.get(3).path("target").asText()).isEqualTo("/bot" + value.replace("/", "%2F") + "/x");
        }
    }

    @Test
    void rotationAndRevocationApplyToTheNextRequestOnAnOpenConnection() {
        put("key", Map.of(), "a.test");
        try (var sandbox = createWithSecrets("key")) {
            int pid = sandbox.start("python3", "-c", """
                    import http.client, ssl, sys
                    link = http.client.HTTPSConnection('a.test', context=ssl.create_default_context(cafile='/usr/local/share/ca-certificates/firepit.crt'))
                    link.connect(); link.auto_open = 0
                    for _ in sys.stdin: link.request('GET', '/'); link.getresponse().read()""");
            Supplier<String> next = () -> {
                api.post(sandbox.path("/processes/" + pid + "/stdin"), "\n").expect(204);
                return eventually()
                        .until(() -> receivedHeaders("authorization"), seen -> !seen.isEmpty())
                        .getFirst();
            };
            assertThat(next.get()).isEqualTo("Bearer " + value);
            api.post("/secrets/key/rotate", Map.of("value", "the-next-value\n")).expect(200);
            assertThat(next.get()).isEqualTo("Bearer the-next-value");
            api.delete("/secrets/key").expect(204);
            assertThat(next.get()).isEmpty();
        }
    }

    @Test
    void neitherARedirectNorABadCertificateGetsTheSecret() {
        put("key", Map.of(), "a.test", "bad.test", "wrong.test");
        try (var sandbox = internet.create(Map.of("allow", List.of("*.test"), "secrets", List.of("key")))) {
            sandbox.run("curl", "-sSf", "--location-trusted", "https://a.test/redirect?to=https://other.test/");
            assertThat(receivedHeaders("authorization")).containsExactly("Bearer " + value, "");
            assertThat(Probe.all(sandbox, get("bad.test", "/"), get("wrong.test", "/")))
                    .allMatch(reply -> reply.startsWith("HTTP/1.1 502") && reply.contains("couldn't verify"));
            assertThat(internet.takeRequests()).isEmpty();
        }
    }

    @Test
    void anEchoIsMaskedAndItsBytesAreNowhereOnTheHost() {
        put("key", Map.of(), "a.test");
        put("login", Map.of("basicUser", "me"), "old.test");
        try (var sandbox = createWithSecrets("key", "login")) {
            for (String version : List.of("--http2", "--http1.1")) {
                String replies = sandbox.sh("curl -sSfi " + version
                        + " 'https://a.test/reflect?coding={identity,gzip,deflate}{,&split}' | tee -a kept");
                assertThat(replies.split(Pattern.quote("<Bearer " + stars + ">"), -1))
                        .hasSize(7);
                assertThat(replies).contains("x-echo: Bearer " + stars).doesNotContain(value);
            }
            assertThat(sandbox.sh("cat kept")).contains("x-trailer: end Bearer " + stars);
            assertThat(sandbox.run("python3", "-c", ProgramsIT.WEB_SOCKET))
                    .startsWith("[\"one\", \"Bearer " + stars + "\"]");
            List<String> others = Probe.all(sandbox, get("old.test", "/reflect"), get("a.test", "/reflect?coding=br"));
            assertThat(others.get(0)).contains("<Basic bWU6****");
            assertThat(others.get(1)).startsWith("HTTP/1.1 502").doesNotContain(value);
            assertThat(receivedHeaders("authorization")).contains("Bearer " + value);

            String canary = UUID.randomUUID().toString();
            sandbox.run("sh", "-c", "echo $0 >/dev/shm/canary", canary);
            Path snapshot = internet.server().snapshotMadeBy(() -> sandbox.checkpoint(Map.of()));
            Path data = internet.server().dataDir();
            Function<String, String> countMatches =
                    text -> CommandResult.of("sh", "-c", """
                    tar -cSf - "$1" "$2"/catalog.db* "$2"/../serve.log 2>/dev/null | grep -acF "$0"
                    """, text, snapshot.toString(), data.toString())
                            .stdout()
                            .strip();
            assertThat(countMatches.apply(canary)).isNotEqualTo("0");
            assertThat(countMatches.apply(value)).isEqualTo("0");
            assertThat(sandbox.egress() + api.get("/secrets").text() + sandbox.get())
                    .doesNotContain(value);
            sandbox.checkpoints()
                    .forEach(
                            made -> api.delete("/checkpoints/" + made.path("id").asText())
                                    .expect(204));
        }
    }

    @Test
    void aServerStartsOnlyWithTheRightMasterKeyAndThenKeepsItsSecrets() throws IOException {
        put("key", Map.of(), "a.test");
        LabServer server = internet.server();
        Path file = server.dataDir().resolve("master-key");
        String key = Files.readString(file);
        try (var sandbox = createWithSecrets("key")) {
            server.stop();
            try {
                Files.delete(file);
                assertThat(server.cli("serve").stderr())
                        .contains("master key", "is missing")
                        .doesNotContain("\tat ");
                Files.writeString(file, Base64.getEncoder().encodeToString(new byte[32]));
                assertThat(server.cli("serve").stderr())
                        .contains("master key", "doesn't open")
                        .doesNotContain("\tat ");
            } finally {
                Files.writeString(file, "\ufeff" + key.strip() + "\r\n");
                server.restart();
            }
            get("a.test", "/").from(sandbox);
            assertThat(receivedHeaders("authorization")).containsExactly("Bearer " + value);
        }
    }

    @Test
    void aBadSecretIsRefusedByFieldWithoutShowingItsValue() {
        Map<Map<String, ?>, String> faults = Map.of(
                Map.of("hosts", List.of("*")), "hosts",
                Map.of("hosts", List.of()), "hosts",
                Map.of("hosts", List.of("a..test")), "hosts[0]",
                Map.of("value", value + "\r\nX: y"), "value",
                Map.of("value", " "), "value",
                Map.of("header", "Host: {secret}"), "header",
                Map.of("header", "X-Key"), "header",
                Map.of("env", "A", "basicUser", "b"), "header",
                Map.of("env", "A B"), "env");
        faults.forEach((fault, field) -> {
            var secret = new HashMap<String, Object>(Map.of("value", value, "hosts", List.of("a.test")));
            secret.putAll(fault);
            JsonNode problem = api.putJson("/secrets/key", secret).problem(400, "invalid_request");
            assertThat(problem.path("field").asText()).isEqualTo(field);
            assertThat(problem.toString()).doesNotContain(value);
        });
        api.get("/secrets/key").problem(404, "secret_not_found");
    }

    @Test
    void theCommandLineKeepsASecretAndRunNamesWhatWasRefused() {
        LabServer server = internet.server();
        server.cli((value + "\n").getBytes(UTF_8), "secret", "set", "key", "--host", "https://A.test/")
                .succeeded();
        assertThat(server.cli("secret", "ls").succeeded().stdout()).containsPattern("key +bearer token .* a.test");
        CommandResult run = server.cli(
                "run",
                "--allow",
                "a.test",
                "--secret",
                "key",
                "--",
                "curl",
                "-s",
                "https://a.test",
                "https://b.test",
                "http://" + OTHER + ":8080",
                "http://banned.zone.test");
        assertThat(run.stdout()).contains("hello from a.test", "Firepit refused this request");
        assertThat(run.stderr())
                .contains(
                        "run again with --allow b.test --allow " + OTHER + ":8080\n",
                        "the operator denies banned.zone.test");
        assertThat(receivedHeaders("authorization")).containsExactly("Bearer " + value);
        assertThat(server.cli("secret", "rm", "key").succeeded().stdout()).isEqualTo("key\n");
    }
}
