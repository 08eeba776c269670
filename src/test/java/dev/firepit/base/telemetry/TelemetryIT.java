package dev.firepit.base.telemetry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import io.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
import io.opentelemetry.proto.trace.v1.Span;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Checks a real server's metrics, events, traces and log fields. */
@ExtendWith(Lab.class)
class TelemetryIT {
    private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";

    @Test
    void metricsFollowWhatHappensAndHaveAllThatTheDashboardShows(LabClient api) throws IOException {
        Map<String, Double> before = api.metrics();
        try (LabSandbox sandbox = api.create()) {
            sandbox.sh("getent hosts refused.test || true");
            sandbox.pause();
            api.direct().get("/sandboxes/none").expect(404);
            Map<String, Double> after = api.metrics();
            Function<String, Double> rise = name -> after.get(name) - before.getOrDefault(name, 0.0);

            assertThat(rise.apply("firepit_create_seconds_count")).isEqualTo(1);
            assertThat(rise.apply("firepit_create_phase_seconds_count{phase=\"commit\"}"))
                    .isEqualTo(1);
            assertThat(rise.apply("firepit_pool_takes_total{result=\"hit\"}")
                            + rise.apply("firepit_pool_takes_total{result=\"miss\"}"))
                    .isEqualTo(1);
            assertThat(rise.apply("firepit_sandboxes{state=\"paused\"}")).isEqualTo(1);
            assertThat(rise.apply("firepit_egress_decisions_total{decision=\"not_allowed\"}"))
                    .isPositive();
            assertThat(rise.apply("firepit_refusals_total{code=\"sandbox_not_found\"}"))
                    .isEqualTo(1);
            assertThat(after.get("firepit_store_free_bytes"))
                    .isPositive()
                    .isLessThan(after.get("firepit_store_size_bytes"));

            try (var dashboard = TelemetryIT.class.getResourceAsStream("/grafana-dashboard.json")) {
                var shown =
                        LabClient.parse(new String(dashboard.readAllBytes(), UTF_8)).findValuesAsText("expr").stream()
                                .flatMap(query -> Pattern.compile("(firepit|process)_\\w+")
                                        .matcher(query)
                                        .results())
                                .map(found -> found.group())
                                .toList();
                assertThat(after.keySet())
                        .map(series -> series.split("\\{", -1)[0])
                        .containsAll(shown);
                assertThat(shown).hasSizeGreaterThan(15);
            }
        }
    }

    @Test
    void eventsTellASandboxsLifeInOrderAndResumeFromACursor(LabClient operator) {
        try (var tenant = LabTenant.make(operator);
                var events = EventReader.get(tenant.api(), "/events/follow")) {
            events.until("start");
            LabSandbox sandbox = tenant.api().create();
            String checkpoint = sandbox.checkpoint(Map.of());
            sandbox.pause();
            sandbox.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            sandbox.delete();

            events.until(event -> event.at("/line/kind").asText().equals("deleted"));
            List<JsonNode> seen = events.seen("line").stream()
                    .map(event -> event.path("line"))
                    .toList();
            assertThat(seen)
                    .map(line -> line.path("number") + " " + line.path("kind").asText() + " "
                            + line.path("detail").asText("-"))
                    .containsExactly(
                            "1 created -",
                            "2 checkpointed " + checkpoint,
                            "3 paused -",
                            "4 rolled_back " + checkpoint,
                            "5 deleted -");
            assertThat(tenant.api().items("/events?cursor=3")).isEqualTo(seen.subList(3, 5));
        }
    }

    @Test
    void aCreateJoinsItsCallersTraceAndIsLoggedWithItsIds(SpareServer spare) throws Throwable {
        var spans = new CopyOnWriteArrayList<Span>();
        var collector = HttpServer.create(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0, "/v1/traces", exchange -> {
                    ExportTraceServiceRequest.parseFrom(exchange.getRequestBody())
                            .getResourceSpansList()
                            .forEach(resource ->
                                    resource.getScopeSpansList().forEach(scope -> spans.addAll(scope.getSpansList())));
                    exchange.sendResponseHeaders(200, -1);
                    exchange.close();
                });
        collector.start();
        String url =
                "http://127.0.0.1:%d/v1/traces".formatted(collector.getAddress().getPort());
        LabServer server = spare.server();
        try {
            spare.withSettings(
                    Map.of(
                            "FIREPIT_TRACES_URL",
                            url,
                            "FIREPIT_LOG_JSON",
                            "true",
                            "FIREPIT_LOG_REQUESTS",
                            "true",
                            "FIREPIT_POOL_MAX",
                            "0",
                            "FIREPIT_EVENTS_KEPT",
                            "1",
                            "FIREPIT_AUDIT_KEEP_SECONDS",
                            "1"),
                    () -> {
                        LabClient api = server.api();
                        Reply reply = api.send(api.request("POST", "/sandboxes", "{}")
                                        .header("traceparent", "00-" + TRACE + "-b7ad6b7169203331-01"))
                                .expect(201);
                        String id = reply.json().path("id").asText();
                        api.sandbox(id).delete();

                        Deadlines.eventually()
                                .untilAsserted(() -> assertThat(spans)
                                        .filteredOn(span -> HexFormat.of()
                                                .formatHex(span.getTraceId().toByteArray())
                                                .equals(TRACE))
                                        .map(Span::getName)
                                        .containsExactlyInAnyOrder(
                                                "createSandbox",
                                                "quota",
                                                "template",
                                                "queue",
                                                "restore",
                                                "reset",
                                                "commit"));
                        String request = reply.header("Firepit-Request-Id");
                        JsonNode line = LabClient.parse(server.log()
                                .lines()
                                .filter(text -> text.contains(request))
                                .findFirst()
                                .orElseThrow());
                        assertThat(line.path("message").asText()).startsWith("POST /api/v1/sandboxes 201");
                        assertThat(line.path("mdc"))
                                .isEqualTo(LabClient.parse(LabClient.toJson(Map.of(
                                        "requestId",
                                        request,
                                        "sandboxId",
                                        id,
                                        "tenant",
                                        "default",
                                        "traceId",
                                        TRACE))));

                        Deadlines.eventually().until(() -> api.items("/events").size() == 1);
                        Deadlines.eventually()
                                .until(() -> !api.get("/audit").text().contains(request));
                    });
        } finally {
            collector.stop(0);
        }
    }
}
