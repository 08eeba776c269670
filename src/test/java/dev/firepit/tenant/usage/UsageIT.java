package dev.firepit.tenant.usage;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.SpareServer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What tenants are billed for. {@code CrashIT} compares it with a tally of its own after many kills. */
@ExtendWith(Lab.class)
class UsageIT {
    private static Instant now() {
        return Instant.now().truncatedTo(ChronoUnit.MILLIS);
    }

    /** The tenant's only line for a time that begins now, in which nothing changes. */
    private static JsonNode nextTenthOfASecond(LabClient api, String query) throws InterruptedException {
        Instant from = now().plusMillis(1);
        Thread.sleep(110);
        List<JsonNode> lines = api.items("/usage?from=%s&to=%s&%s".formatted(from, from.plusMillis(100), query));
        assertThat(lines).hasSizeLessThan(2);
        return lines.isEmpty() ? LabClient.parse("{}") : lines.getFirst();
    }

    private static List<Double> rates(LabClient api, String label) throws InterruptedException {
        JsonNode line = nextTenthOfASecond(api, "label=" + LabClient.escape(label));
        return List.of(
                line.path("vcpuSeconds").asDouble(),
                line.path("memoryGibSeconds").asDouble(),
                line.path("diskGibSeconds").asDouble());
    }

    @Test
    void eachStateCountsWhatItHoldsAndTheRecordOutlivesTheTenant(LabServer server) throws InterruptedException {
        String since = "from=" + now();
        String name;
        String id;
        try (var tenant = LabTenant.make(server.api())) {
            name = tenant.name();
            LabClient api = tenant.api();
            LabSandbox sandbox = api.create(Map.of("labels", Map.of("customer", "=1+1")));
            id = sandbox.id();
            double disk = sandbox.get().path("diskMib").asInt() / 10240.0;
            assertThat(rates(api, "customer==1+1")).containsExactly(0.1, 0.05, disk);
            assertThat(rates(api, "customer=other")).containsExactly(0.0, 0.0, 0.0);
            Instant before = now();
            api.patch(sandbox.path(""), Map.of("labels", Map.of("customer", "other")))
                    .expect(200);
            assertThat(rates(api, "customer=other")).containsExactly(0.1, 0.05, disk);
            assertThat(api.items("/usage?byLabel=customer&to=" + before)
                            .getFirst()
                            .at("/labels/customer")
                            .asText())
                    .isEqualTo("=1+1");
            api.patch(sandbox.path(""), Map.of("labels", Map.of("customer", "=1+1")))
                    .expect(200);
            sandbox.pause();
            assertThat(rates(api, "customer==1+1")).containsExactly(0.0, 0.05, disk);
            sandbox.suspend();
            assertThat(rates(api, "customer==1+1")).containsExactly(0.0, 0.0, disk);
            sandbox.delete();
            assertThat(rates(api, "customer==1+1")).containsExactly(0.0, 0.0, 0.0);

            assertThat(tenant.withScope("read").items("/usage?" + since))
                    .map(line -> line.path("tenant").asText())
                    .containsExactly(name);
            assertThat(server.cli(
                                    "usage",
                                    "--tenant",
                                    name,
                                    "--from",
                                    since.substring(5),
                                    "--by-label",
                                    "customer",
                                    "--by-sandbox",
                                    "--csv")
                            .succeeded()
                            .stdout())
                    .startsWith("\"tenant\",\"from\",\"to\",\"label:customer\",\"sandbox\",\"vcpuSeconds\",")
                    .contains(",\"'=1+1\",\"" + id + "\",");
            assertThat(server.cli("usage", "--tenant", name, "--period", "day")
                            .succeeded()
                            .stdout())
                    .startsWith("TENANT")
                    .contains(name);
        }
        assertThat(server.api().items("/usage?bySandbox=true&" + since))
                .filteredOn(line -> line.path("sandbox").asText().equals(id))
                .map(line -> line.path("tenant").asText())
                .containsExactly(name);
    }

    @Test
    void aWrongQueryIsRefusedByItsField(LabClient api) {
        var fields = Map.of(
                "from=yesterday", "from",
                "from=2026-02-30", "from",
                "from=2026-03-01T09:00:00", "from",
                "from=9999-01-01", "from",
                "to=2001-01-01", "to",
                "period=week", "period",
                "format=xlsx", "format",
                "label=customer", "label",
                "byLabel=a=b", "byLabel",
                "byLabel=a&byLabel=a", "byLabel");
        fields.forEach((query, field) -> assertThat(api.get("/usage?" + query)
                        .problem(400, "invalid_request")
                        .path("field")
                        .asText())
                .as(query)
                .isEqualTo(field));
    }

    @Test
    @Tag("long")
    void trafficIsCountedByLabelAndSurvivesAKill(Internet internet) throws InterruptedException {
        LabServer server = internet.server();
        String query = "/usage?label=customer=traffic&from=" + now();
        var request = Map.of("labels", Map.of("customer", "traffic"), "network", Map.of("allow", List.of("a.test")));
        try (var sandbox = server.api().create(request)) {
            String transfer = "head -c 300000 /dev/zero | curl -sS -T - -o /dev/null http://a.test/digest;"
                    + " curl -sS -o /dev/null 'http://a.test/zeros?mib=1'";
            sandbox.sh(transfer);
            // A read of the usage would write it, so this waits for the server to do that by itself.
            Thread.sleep(Deadlines.seconds(2));
            server.kill();
            server.restart();
            sandbox.sh(transfer);

            JsonNode line = server.api().items(query).getFirst();
            assertThat(line.path("egressSentBytes").asLong()).isEqualTo(600_000);
            assertThat(line.path("egressReceivedBytes").asLong()).isBetween(2L << 20, (2L << 20) + 2000);
        }
    }

    @Test
    @Tag("long")
    void storageFollowsWhatIsStoredAndADeadHostIsNotBilled(SpareServer spare) throws Throwable {
        spare.withSettings(Map.of("FIREPIT_USAGE_SAMPLE_SECONDS", "1"), () -> {
            LabServer server = spare.server();
            try (var tenant = LabTenant.make(server.api())) {
                LabClient api = tenant.api();
                LabSandbox sandbox = api.create();
                sandbox.sh("head -c 200M /dev/zero | tr '\\0' x >data; sync");
                eventually().untilAsserted(() -> {
                    assertThat(tenant.storedMib()).isGreaterThanOrEqualTo(200);
                    assertThat(nextTenthOfASecond(api, "")
                                    .path("storageGibSeconds")
                                    .asDouble())
                            .isCloseTo(tenant.storedMib() / 10240.0, within(0.001));
                });

                server.kill();
                server.vmms().forEach(ProcessHandle::destroyForcibly);
                Instant cut = now();
                server.restart();
                assertThat(sandbox.state()).isEqualTo("stopped");
                JsonNode sinceCut = api.items("/usage?from=" + cut).getFirst();
                assertThat(sinceCut.path("vcpuSeconds").asDouble()).isZero();
                assertThat(sinceCut.path("storageGibSeconds").asDouble()).isPositive();
                assertThat(api.items("/usage?to=" + cut)
                                .getFirst()
                                .path("vcpuSeconds")
                                .asDouble())
                        .isPositive();
                assertThat(api.items("/events").getLast().at("/cause/type").asText())
                        .isEqualTo("recovery");

                sandbox.delete();
                eventually().until(() -> nextTenthOfASecond(api, "").isEmpty());
            }
        });
    }
}
