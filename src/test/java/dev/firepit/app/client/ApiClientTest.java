package dev.firepit.app.client;

import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;
import static dev.firepit.base.error.ErrorCode.UNKNOWN_USER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.HashMap;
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

    ApiClientTest() throws IOException {
        server.createContext("/api/v1", exchange -> {
            try (exchange) {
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
        replies.put("/api/v1/things?a=b", new Canned(200, "{'items':[1,2],'next':'x+y'}"));
        replies.put("/api/v1/things?a=b&cursor=x%2By", new Canned(200, "{'items':[3]}"));

        assertThat(api.getAll("/things?a=b")).map(JsonNode::asInt).containsExactly(1, 2, 3);
    }

    @Test
    void keepsTheServersCodeAndWordsButNotAProxys() {
        replies.put("/api/v1/a", new Canned(400, "{'code':'unknown_user','detail':'user: no bob','field':'user'}"));
        replies.put("/api/v1/b", new Canned(502, "<html>Bad Gateway</html>"));

        FirepitException refusal = failure(() -> api.get("/a"));
        assertThat(refusal).hasMessage("user: no bob");
        assertThat(refusal.code()).isEqualTo(UNKNOWN_USER);
        assertThat(refusal.field()).contains("user");
        assertThat(failure(() -> api.get("/b"))).hasMessageContaining("HTTP 502, not as Firepit does");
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

        FirepitException missing = failure(() -> api.get("/a"));
        assertThat(missing).hasMessageMatching(".*start one with `.*firepit serve`");
        assertThat(ApiClient.neverArrived(missing)).isTrue();
    }

    private static FirepitException failure(Runnable call) {
        return catchThrowableOfType(FirepitException.class, call::run);
    }
}
