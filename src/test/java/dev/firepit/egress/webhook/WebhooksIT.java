package dev.firepit.egress.webhook;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.WebhookReceiver;
import dev.firepit.lab.WebhookReceiver.Received;
import java.io.IOException;
import java.nio.file.Files;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Webhooks in both formats, against a receiver in the lab. */
@ExtendWith(Lab.class)
@Tag("heavy")
class WebhooksIT {
    private static final String LIFECYCLE = "sandbox.lifecycle.";

    private LabServer server;
    private WebhookReceiver receiver;
    private LabTenant tenant;
    private LabClient api;

    @BeforeEach
    void start(Internet internet) {
        server = internet.server();
        receiver = new WebhookReceiver(internet);
        tenant = receiver.newTenant(server.api());
        api = tenant.api();
    }

    @AfterEach
    void stop() {
        tenant.close();
        receiver.close();
    }

    @Test
    void eventsArriveSignedAndInOrderWhileAnotherReceiverHangs() throws IOException {
        receiver.hold("/slow");
        JsonNode slow = create(Map.of("url", receiver.url("/slow")));
        JsonNode all = create(Map.of("url", receiver.url("/all?token=hush")));
        create(Map.of("url", receiver.url("/some"), "events", List.of("deleted")));
        try (var other = receiver.newTenant(server.api())) {
            other.api().post("/webhooks", Map.of("url", receiver.url("/other"))).expect(201);
            LabSandbox sandbox = api.create(Map.of("name", "web", "labels", Map.of("owner", "Zoë \"q\"")));
            sandbox.pause();
            sandbox.resume();
            sandbox.delete();

            List<Received> got = receiver.await("/all", 4);
            assertThat(got).map(Received::type).containsExactly("created", "paused", "running", "deleted");
            WebhookReceiver.verify(all.path("secret").asText(), got).succeeded();
            assertThat(WebhookReceiver.verify(slow.path("secret").asText(), got).stderr())
                    .contains("No matching signature");
            var expected = (ObjectNode) api.items("/events").getLast();
            expected.put("name", "web")
                    .put("template", "base")
                    .putObject("labels")
                    .put("owner", "Zoë \"q\"");
            assertThat(got.getLast().json().path("data")).isEqualTo(expected);
            assertThat(receiver.await("/some", 1)).map(Received::type).containsExactly("deleted");
            assertThat(receiver.at("/other")).isEmpty();
        }
        receiver.answer("/slow", 200);
        assertThat(receiver.await("/slow", 4)).map(Received::type).contains("paused", "running", "deleted");

        String secret = all.path("secret").asText().substring("whsec_".length());
        assertThat(api.get("/webhooks").text()).contains("token=hush").doesNotContain(secret);
        assertThat(tenant.withScope("read").get("/webhooks").text())
                .contains("own.test")
                .doesNotContain("hush");
        assertThat(server.log()).doesNotContain(secret);
        for (String file : List.of("catalog.db", "catalog.db-wal")) {
            assertThat(Files.readString(server.dataDir().resolve(file), ISO_8859_1)
                            .contains(secret))
                    .isFalse();
        }
    }

    @Test
    void aFailureIsShownAndTriedAgainUnderTheSameId() {
        receiver.answer("/flaky", 500);
        receiver.answer("/gone", 410);
        String flaky = pathOf(create(Map.of("url", receiver.url("/flaky"))));
        String gone = pathOf(create(Map.of("url", receiver.url("/gone"))));
        api.create();

        JsonNode waiting = eventually()
                .until(() -> api.items(flaky + "/deliveries").getFirst(), delivery -> delivery.has("retryAt"));
        assertThat(waiting.at("/lastAttempt/status").asInt()).isEqualTo(500);
        assertThat(api.get(flaky).json().path("lastFailure").asText()).isEqualTo("the receiver answered 500");
        receiver.answer("/flaky", 200);

        eventually().until(() -> !api.get(gone).json().path("enabled").asBoolean());
        assertThat(api.items(gone + "/deliveries?state=failed")).hasSize(1);
        api.post(gone + "/retry").problem(409, "wrong_state");
        api.patch(gone, Map.of("enabled", true, "url", receiver.url("/moved"))).expect(200);
        assertThat(api.post(gone + "/retry").json().path("retried").asInt()).isEqualTo(1);
        assertThat(receiver.await("/moved", 1)).map(Received::type).containsExactly("created");

        eventually()
                .until(() -> api.items(flaky + "/deliveries?state=delivered").size() == 1);
        assertThat(api.get(flaky).json().has("lastFailure")).isFalse();
        List<Received> attempts = receiver.at("/flaky");
        assertThat(attempts.get(1).time()).isAfter(attempts.getFirst().time().plusSeconds(5));
        assertThat(attempts.getLast().headers().get("webhook-id"))
                .isEqualTo(attempts.getFirst().headers().get("webhook-id"));
    }

    @Test
    void aWebhookHasOneTestAtATime() {
        receiver.hold("/tested");
        String test = pathOf(create(Map.of("url", receiver.url("/tested"), "enabled", false))) + "/test";
        var first = CompletableFuture.supplyAsync(() -> api.post(test));
        receiver.await("/tested", 1);
        api.post(test).problem(429, "rate_limited");
        receiver.answer("/tested", 200);
        first.join().expect(200);
        api.post(test).expect(200);
    }

    @Test
    void aUrlPassesTheGuardsOfAGuestsRequest(Internet internet) {
        for (String url :
                List.of("http://127.0.0.1:9/", "https://banned.zone.test/", "ftp://a.test/", "http://u:p@a.test/")) {
            JsonNode problem = api.post("/webhooks", Map.of("url", url)).problem(400, "invalid_request");
            assertThat(problem.path("field").asText()).isEqualTo("url");
        }
        assertThat(test(api, "https://a.test/hook").path("status").asInt()).isEqualTo(200);
        assertThat(internet.takeRequests()).containsExactly("POST a.test/hook");
        assertThat(test(api, "https://bad.test/hook").has("status")).isFalse();
        assertThat(test(server.api(), receiver.url("/private")).has("failure")).isTrue();
        assertThat(receiver.at("/private")).isEmpty();
        receiver.answer("/away", 307);
        assertThat(test(api, receiver.url("/away")).path("failure").asText()).contains("307", "redirects");
        assertThat(receiver.at("/redirected")).isEmpty();

        var misspelt = Map.of("url", receiver.url("/"), "events", List.of("delete"));
        assertThat(api.post("/webhooks", misspelt)
                        .problem(400, "invalid_request")
                        .path("detail")
                        .asText())
                .contains("'delete'", "deleted");
        for (int count = 0; count < 20; count++) {
            create(Map.of("url", receiver.url("/")));
        }
        api.post("/webhooks", Map.of("url", receiver.url("/"))).problem(409, "wrong_state");
    }

    @Test
    void e2bsRoutesSendAndListEventsInItsFormat() throws NoSuchAlgorithmException {
        List<String> types = List.of(LIFECYCLE + "created", LIFECYCLE + "updated", LIFECYCLE + "killed");
        create(Map.of("url", receiver.url("/native")));
        var request = Map.of("name", "mine", "url", receiver.url("/e2b"), "events", types, "signatureSecret", "old");
        JsonNode made = e2b("POST", "/events/webhooks", request).expect(201).json();
        String path = "/events/webhooks/" + UUID.fromString(made.path("id").asText());
        assertThat(made.path("events")).map(JsonNode::asText).isEqualTo(types);
        assertThat(e2b("PATCH", path, Map.of("signatureSecret", "new")).json()).isEqualTo(made);
        assertThat(e2b("GET", "/events/webhooks", "").json()).containsExactly(made);

        LabSandbox sandbox = api.create(Map.of("labels", Map.of("userId", "7")));
        sandbox.pause();
        e2b("POST", sandbox.path("/resume"), "{}");
        e2b("POST", sandbox.path("/timeout"), Map.of("timeout", 1)).expect(204);
        List<Received> got = receiver.await("/e2b", 3);
        assertThat(got).map(Received::type).isEqualTo(types);
        assertThat(got.get(1).json().at("/event_data/set_timeout").asText()).endsWith("Z");
        Received killed = got.getLast();
        byte[] digest = MessageDigest.getInstance("SHA-256").digest(("new" + killed.body()).getBytes(UTF_8));
        assertThat(killed.headers())
                .containsEntry(
                        "e2b-signature", Base64.getEncoder().withoutPadding().encodeToString(digest))
                .containsEntry("e2b-webhook-id", made.path("id").asText());
        assertThat(killed.json().path("sandbox_id").asText()).isEqualTo(sandbox.id());
        assertThat(killed.json().path("event_data"))
                .isEqualTo(LabClient.parse("{\"sandbox_metadata\":{\"userId\":\"7\"},\"kill_reason\":\"timeout\"}"));

        assertThat(typesAt("/events/sandboxes")).containsExactly("killed", "updated", "resumed", "paused", "created");
        assertThat(typesAt("/events" + sandbox.path("?orderAsc=true&offset=1&limit=2")))
                .containsExactly("paused", "resumed");
        JsonNode listed = e2b("GET", "/events/sandboxes?types=" + LIFECYCLE + "killed", "")
                .json();
        assertThat(listed)
                .map(event -> event.path("id"))
                .containsExactly(killed.json().path("id"));
        e2b("GET", "/events/sandboxes?limit=101", "").expect(400);
        e2b("DELETE", path, "").expect(200);
        e2b("GET", path, "").expect(404);
    }

    @Test
    @Tag("long")
    void theCommandManagesAWebhookAndBothSecretsSignAfterARotation() {
        String[] made =
                cli("create", receiver.url("/cli"), "--event", "created").split(" ", -1);
        String rotated = cli("rotate", made[0]);
        assertThat(cli("test", made[0])).isEqualTo("the receiver answered 204");
        WebhookReceiver.verify(made[1], receiver.at("/cli")).succeeded();
        WebhookReceiver.verify(rotated, receiver.await("/cli", 1)).succeeded();

        receiver.answer("/cli", 503);
        api.create();
        eventually().until(() -> cli("deliveries", made[0]).matches("(?s).*created .* pending .* answered 503"));
        assertThat(cli("ls")).contains(made[0], "failing");
        cli("update", made[0], "--disable", "--event", "all");
        assertThat(cli("ls")).containsPattern("all +disabled +0 +1");
        cli("update", made[0], "--enable");
        assertThat(cli("retry", made[0])).isEqualTo("1");
        assertThat(cli("rm", made[0])).isEqualTo(made[0]);
        assertThat(LabClient.parse(cli("ls", "--json")).path("items")).isEmpty();
    }

    private JsonNode create(Map<String, ?> request) {
        return api.post("/webhooks", request).expect(201).json();
    }

    private static String pathOf(JsonNode webhook) {
        return "/webhooks/" + webhook.path("id").asText();
    }

    private static JsonNode test(LabClient api, String url) {
        String path = pathOf(api.post("/webhooks", Map.of("url", url, "enabled", false))
                .expect(201)
                .json());
        JsonNode attempt = api.post(path + "/test").expect(200).json();
        api.delete(path).expect(204);
        return attempt;
    }

    private Reply e2b(String method, String path, Object body) {
        return api.send(api.requestAtRoot(method, path, body));
    }

    private List<String> typesAt(String path) {
        return e2b("GET", path, "")
                .expect(200)
                .json()
                .valueStream()
                .map(event -> event.path("type").asText().substring(LIFECYCLE.length()))
                .toList();
    }

    private String cli(String... arguments) {
        var command = new ArrayList<>(List.of("webhook"));
        command.addAll(List.of(arguments));
        command.addAll(List.of("--tenant", tenant.name()));
        return server.cli(command.toArray(String[]::new)).succeeded().stdout().strip();
    }
}
