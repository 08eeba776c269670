package dev.firepit.app.client;

import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;
import static dev.firepit.base.error.ErrorCode.UNKNOWN_USER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.sun.net.httpserver.HttpServer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.LifecycleResource.RolledBack;
import dev.firepit.http.api.sandbox.PolicyDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import dev.firepit.http.api.sandbox.SandboxPatch;
import dev.firepit.http.api.template.UploadResource.UploadDocument;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Replies that a healthy server rarely gives, from a canned one on loopback. */
class ApiClientTest {
    private record Canned(int status, String body) {}

    private final Map<String, Canned> replies = new HashMap<>();
    private final HttpServer server =
            HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
    private final ApiClient api =
            new ApiClient(URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/"), "key");

    private volatile String lastRequestBody = "";

    ApiClientTest() throws IOException {
        server.createContext("/api/v1", exchange -> {
            try (exchange) {
                lastRequestBody = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
                var reply = Objects.requireNonNull(
                        replies.get(exchange.getRequestURI().toString()));
                exchange.sendResponseHeaders(reply.status(), 0);
                exchange.getResponseBody().write(reply.body().replace('\'', '"').getBytes(UTF_8));
            }
        });
        server.start();
    }

    @AfterEach
    void stop() {
        api.close();
        server.stop(0);
    }

    @Test
    void readsEveryPage() {
        replies.put("/api/v1/things?a=b", new Canned(200, "{'items':[{'id':'1'},{'id':'2'}],'next':'x+y'}"));
        replies.put("/api/v1/things?a=b&cursor=x%2By", new Canned(200, "{'items':[{'id':'3'}]}"));

        assertThat(ApiReply.documents(api.getAll("/things?a=b", UploadDocument.class)))
                .map(UploadDocument::id)
                .containsExactly("1", "2", "3");
    }

    @Test
    void aNewerServersFieldsAreSkippedInTheRecordAndKeptInTheJson() {
        String sent = "{'id':'abc','color':{'new':[1]},'createdAt':'2030-01-01T00:00:00.120Z'}";
        replies.put("/api/v1/a", new Canned(200, sent));
        ApiReply<SandboxDocument> reply = api.get("/a", SandboxDocument.class);
        assertThat(reply.document().createdAt()).isEqualTo(Instant.parse("2030-01-01T00:00:00.120Z"));
        assertThat(reply.compactJson()).isEqualTo(sent.replace('\'', '"'));
    }

    @Test
    void aPatchSendsBackTheNestedFieldsThatThisVersionDoesNotKnow() {
        replies.put(
                "/api/v1/a",
                new Canned(200, "{'id':'abc','policy':{'pauseAfterIdleSeconds':5,'new':7},'ingress':{'new':8}}"));
        var patch = new SandboxPatch();
        patch.setTtlSeconds(null);
        patch.setPolicy(new PolicyDocument(null, 9, null, null, null, null, null));
        api.patch("/a", api.get("/a", SandboxDocument.class), patch, SandboxDocument.class);
        assertThat(lastRequestBody)
                .isEqualTo("{'ttlSeconds':null,'policy':{'suspendAfterIdleSeconds':9,'new':7}}".replace('\'', '"'));
    }

    @Test
    void aRollbacksReplyHoldsTheSandboxsFieldsBesideItsOwn() {
        replies.put("/api/v1/a", new Canned(200, "{'id':'abc','new':1,'notice':'booted','saved':'def'}"));
        RolledBack reply = api.get("/a", RolledBack.class).document();
        assertThat(reply.sandbox().notice()).isEqualTo("booted");
        assertThat(reply.saved()).isEqualTo("def");
    }

    @Test
    void aReplyOfAnotherShapeIsAnErrorWithARemedy() {
        replies.put("/api/v1/a", new Canned(200, "{'createdAt':'soon'}"));
        replies.put("/api/v1/b", new Canned(200, ""));
        for (String route : List.of("/a", "/b")) {
            assertThat(failure(() -> api.get(route, SandboxDocument.class))).hasMessageContaining("check FIREPIT_URL");
        }
    }

    @Test
    void keepsTheServersCodeAndWordsButNotAProxys() {
        replies.put("/api/v1/a", new Canned(400, "{'code':'unknown_user','detail':'user: no bob','field':'user'}"));
        replies.put("/api/v1/b", new Canned(502, "<html>Bad Gateway</html>"));

        FirepitException refusal = failure(() -> api.get("/a", SandboxDocument.class));
        assertThat(refusal).hasMessage("user: no bob");
        assertThat(refusal.code()).isEqualTo(UNKNOWN_USER);
        assertThat(refusal.field()).contains("user");
        assertThat(failure(() -> api.get("/b", SandboxDocument.class)))
                .hasMessageContaining("HTTP 502, not as Firepit does");
    }

    @Test
    void skipsUnknownEventsAndTreatsAnEarlyEndAsABreak() {
        replies.put(
                "/api/v1/events", new Canned(200, "{'type':'keepalive'}\n{'type':'new'}\n{'type':'start','pid':7}\n"));

        try (var events = api.getEvents("/events")) {
            assertThat(events.next()).isEqualTo(new ExecEvent.Start(7));
            FirepitException broken = failure(events::next);
            assertThat(broken.code()).isEqualTo(SERVER_UNREACHABLE);
            assertThat(ApiClient.neverArrived(broken)).isFalse();
        }
    }

    @Test
    void saysHowToStartAMissingServer() {
        server.stop(0);

        FirepitException missing = failure(() -> api.get("/a", SandboxDocument.class));
        assertThat(missing).hasMessageMatching(".*start one with `.*firepit serve`");
        assertThat(ApiClient.neverArrived(missing)).isTrue();
    }

    private static FirepitException failure(Runnable call) {
        return catchThrowableOfType(FirepitException.class, call::run);
    }
}
