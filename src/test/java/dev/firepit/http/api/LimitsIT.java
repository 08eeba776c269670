package dev.firepit.http.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The limits on the size, number and rate of requests. */
@ExtendWith(Lab.class)
class LimitsIT {
    @Test
    void deepOrWideJsonAndHugeHeadersAreRefusedByBothApis(LabClient api) {
        String deep = "{\"labels\":" + "[".repeat(100_000);
        assertThat(api.post("/sandboxes", deep)
                        .problem(413, "too_large")
                        .path("detail")
                        .asText())
                .contains("32 deep");
        assertThat(api.send(api.requestAtRoot("POST", "/sandboxes", deep))
                        .expect(413)
                        .text())
                .contains("32 deep");
        String wide = "{\"shell\": [" + "{},".repeat(150_000) + "{}]}";
        assertThat(api.send(api.requestAtRoot("POST", "/sandboxes", wide))
                        .expect(413)
                        .text())
                .contains("names and values");
        String words = "{\"network\": {\"allow\": [" + "\"a\",".repeat(200_000) + "\"a\"]}}";
        api.post("/sandboxes", words).problem(413, "too_large");

        api.send(api.request("/sandboxes").header("Cookie", "x".repeat(30_000))).expect(200);
        api.send(api.request("/sandboxes").header("Cookie", "x".repeat(40_000))).expect(431);
        api.get("/sandboxes?label=a=" + "x".repeat(40_000)).expect(414);
    }

    @Test
    void aTenantPastItsStreamsOrItsRateIsRefusedAlone(SpareServer spare) throws Throwable {
        spare.withSettings(
                Map.of(
                        "FIREPIT_LIMITS_OPEN_REQUESTS",
                        "3",
                        "FIREPIT_LIMITS_REQUESTS_PER_SECOND",
                        "10",
                        "FIREPIT_LIMITS_IDLE_CONNECTION_SECONDS",
                        "2"),
                () -> {
                    LabClient operator = spare.server().api();
                    var tenant = LabTenant.make(operator);
                    LabClient api = tenant.api();
                    try (var first = EventReader.get(api, "/events/follow");
                            var _ = EventReader.get(api, "/events/follow");
                            var _ = EventReader.get(api, "/events/follow")) {
                        assertThat(api.get("/sandboxes")
                                        .problem(429, "rate_limited")
                                        .path("detail")
                                        .asText())
                                .contains("3 requests and streams open");
                        api.delete("/sandboxes/none").problem(404, "sandbox_not_found");
                        operator.get("/sandboxes").expect(200);

                        // A connection that never asks is closed, and one with a silent stream isn't.
                        try (var silent = new Socket(
                                operator.uri("").getHost(), operator.uri("").getPort())) {
                            silent.setSoTimeout((int) Deadlines.STEP.toMillis());
                            silent.getOutputStream().write("GET /health HTTP/1.1\r\n".getBytes(UTF_8));
                            assertThat(silent.getInputStream().read()).isEqualTo(-1);
                        }
                        String id = operator.send(operator.request("POST", "/sandboxes", "{}")
                                        .header("Firepit-Tenant", tenant.name()))
                                .expect(201)
                                .json()
                                .path("id")
                                .asText();
                        assertThat(first.until("line").at("/line/sandbox").asText())
                                .isEqualTo(id);
                        api.delete("/sandboxes/" + id).expect(204);
                    }
                    Deadlines.eventually()
                            .pollInterval(Duration.ofMillis(200))
                            .untilAsserted(() -> api.get("/server").expect(200));

                    Reply refusal = Stream.generate(() -> api.get("/server"))
                            .limit(2000)
                            .filter(reply -> reply.status() != 200)
                            .findFirst()
                            .orElseThrow();
                    assertThat(refusal.problem(429, "rate_limited")
                                    .path("detail")
                                    .asText())
                            .contains("10 requests a second");
                    assertThat(refusal.header("Retry-After")).isEqualTo("1");
                    operator.delete("/tenants/" + tenant.name()).expect(204);
                });
    }
}
