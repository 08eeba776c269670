package dev.firepit.tenant.quotas;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import java.util.Collections;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A tenant's quotas on sandboxes, vCPUs, memory, creates and stored bytes. */
@ExtendWith(Lab.class)
class QuotasIT {
    @Test
    void concurrentCreatesGetExactlyTheQuota(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("sandboxes", 3))) {
            assertThat(Parallel.map(
                            Collections.nCopies(8, "/sandboxes"),
                            8,
                            path -> tenant.api().post(path).status()))
                    .containsOnly(201, 429)
                    .filteredOn(status -> status == 201)
                    .hasSize(3);
            LabSandbox one = tenant.api()
                    .sandbox(tenant.api()
                            .items("/sandboxes")
                            .getFirst()
                            .path("id")
                            .asText());
            assertOverQuota(tenant.api().post(one.path("/fork")), "3 sandboxes");
            Reply overE2b = tenant.api()
                    .send(tenant.api().requestAtRoot("POST", "/sandboxes", "{}"))
                    .expect(429);
            assertThat(overE2b.header("Retry-After")).isEqualTo("1");
            one.delete();
            tenant.api().create();
        }
    }

    @Test
    void cpusAndMemoryCountWhatIsInMemoryHoweverItComesBack(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("cpus", 1))) {
            LabClient api = tenant.api();
            LabSandbox suspended = api.create(Map.of("policy", Map.of("wakeOnRequest", true)));
            assertOverQuota(api.post("/sandboxes"), "1 vCPUs");
            suspended.suspend();
            String checkpoint = suspended.checkpoint(Map.of());
            LabSandbox running = api.create();

            tenant.setQuota(Map.of("memoryMib", 1000));
            assertOverQuota(api.post(suspended.path("/resume")), "1000 MiB of memory");
            assertOverQuota(api.post(suspended.path("/exec"), Map.of("shell", "true")), "memory");
            assertOverQuota(api.post(suspended.path("/rollback"), Map.of("checkpoint", checkpoint)), "memory");
            assertOverQuota(api.post("/sandboxes", Map.of("checkpoint", checkpoint)), "memory");
            assertThat(api.get("/whoami").json().at("/tenant/usage").toString())
                    .contains("\"sandboxes\":2,\"cpus\":1,\"memoryMib\":512");

            String build = api.post("/builds", Map.of("template", "big", "dockerfile", "FROM base\nRUN true"))
                    .expect(202)
                    .json()
                    .path("id")
                    .asText();
            Deadlines.eventually()
                    .untilAsserted(() -> assertThat(api.get("/builds/" + build)
                                    .json()
                                    .path("failure")
                                    .asText())
                            .contains("quota is 1000 MiB"));
            running.delete();
            suspended.resume();
        }
    }

    @Test
    void theCreateRateLimitGivesRetryAfter(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("createsPerMinute", 1))) {
            tenant.api().create().delete();
            Reply reply = tenant.api().post("/sandboxes");
            assertOverQuota(reply, "1 creates a minute");
            assertThat(Integer.parseInt(reply.header("Retry-After"))).isBetween(2, 60);
        }
    }

    @Test
    void storedBytesCountSharedDataOnceAndStopAWriter(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("storedMib", 100))) {
            LabClient api = tenant.api();
            LabSandbox sandbox = api.create();
            sandbox.sh("head -c 40M /dev/urandom > data && sync");
            String first = sandbox.checkpoint(Map.of("kind", "disk"));
            sandbox.checkpoint(Map.of("kind", "disk"));
            api.delete("/checkpoints/" + first).expect(204);
            Deadlines.eventually()
                    .untilAsserted(() -> assertThat(api.get("/whoami")
                                    .json()
                                    .at("/tenant/usage/storedMib")
                                    .asInt())
                            .isBetween(40, 60));

            // The host measures only what has reached its disk.
            sandbox.start(
                    "sh",
                    "-c",
                    "for n in $(seq 200); do dd if=/dev/zero of=more$n bs=1M count=8 conv=fsync; sleep 0.1; done");
            Deadlines.eventually()
                    .untilAsserted(() ->
                            assertThat(sandbox.get().path("notice").asText()).contains("over its quota"));
            assertThat(sandbox.state()).isEqualTo("paused");
            assertOverQuota(api.post("/sandboxes"), "100 MiB stored");
            assertOverQuota(api.post(sandbox.path("/checkpoints")), "stored");
            assertOverQuota(api.post("/uploads", "more"), "stored");

            sandbox.delete();
            Deadlines.eventually().untilAsserted(() -> api.post("/sandboxes").expect(201));
        }
    }

    private static void assertOverQuota(Reply reply, String words) {
        assertThat(reply.problem(429, "quota_exceeded").path("detail").asText()).contains(words);
        assertThat(reply.header("Retry-After")).matches("[1-9]\\d*");
    }
}
