package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabClient.escape;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Reply;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Creating, listing, expiring and deleting sandboxes. */
@ExtendWith(Lab.class)
class SandboxesIT {
    private final LabClient api;
    private final String unique = UUID.randomUUID().toString();

    SandboxesIT(LabClient api) {
        this.api = api;
    }

    @Test
    void createWithNoBodyGivesTheDefaultsAndDeleteLeavesNothing(LabServer server) {
        JsonNode created = api.post("/sandboxes").expect(201).json();
        try (var sandbox = api.sandbox(created.path("id").asText())) {
            assertThat(sandbox.id()).matches("[a-z0-9]+");
            assertThat(created.path("state").asText()).isEqualTo("running");
            assertThat(created.path("template").asText()).isEqualTo("base");
            assertThat(created.path("cpus").asInt()).isEqualTo(1);
            assertThat(created.path("memoryMib").asInt()).isEqualTo(512);
            assertThat(created.has("expiresAt")).isFalse();
            assertThat(Instant.parse(created.path("createdAt").asText())).isBeforeOrEqualTo(Instant.now());
            assertThat(sandbox.get()).isEqualTo(created);

            sandbox.delete();

            api.get(sandbox.path("")).problem(404, "sandbox_not_found");
            api.post(sandbox.path("/exec"), Map.of("shell", "true")).problem(404, "sandbox_not_found");
            assertThat(server.vmFolders()).doesNotContain(sandbox.id());
        }
    }

    @Test
    void guestHasTheSizeAskedFor() {
        try (var sandbox = api.create(Map.of("cpus", 2, "memoryMib", 768, "diskMib", 20_000))) {
            assertThat(sandbox.run("nproc")).isEqualTo("2\n");
            assertThat(number(sandbox.run("grep", "MemTotal", "/proc/meminfo")) / 1024)
                    .isBetween(650L, 768L);
            assertThat(number(sandbox.run("sh", "-c", "df -BM --output=size / | tail -n 1")))
                    .isBetween(18_500L, 20_000L);
        }
    }

    @Test
    void listFiltersAndPagesAndDeleteByLabelSparesTheRest() {
        var ids = new ArrayList<String>();
        for (String role : List.of("a=b", "a=b", "other")) {
            ids.add(api.create(Map.of("labels", Map.of("run", unique, "role", role)))
                    .id());
        }
        String run = "/sandboxes?label=run=" + unique;

        JsonNode first = api.get(run + "&limit=2").expect(200).json();
        JsonNode second = api.get(
                        run + "&limit=2&cursor=" + escape(first.path("next").asText()))
                .expect(200)
                .json();
        var paged = new ArrayList<>(first.findValuesAsText("id"));
        paged.addAll(second.findValuesAsText("id"));
        assertThat(first.path("items")).hasSize(2);
        assertThat(second.has("next")).isFalse();
        assertThat(paged).containsExactlyInAnyOrderElementsOf(ids);
        assertThat(listed(run + "&state=running")).hasSize(3);
        assertThat(listed(run + "&state=failed")).isEmpty();

        assertThat(api.delete(run + "&label=role=a=b").expect(200).json().path("deleted"))
                .extracting(JsonNode::asText)
                .containsExactlyInAnyOrder(ids.get(0), ids.get(1));
        assertThat(listed(run)).containsExactly(ids.get(2));
        api.sandbox(ids.get(2)).delete();
    }

    @Test
    void timeToLiveCanBeKeptClearedAndSetAndThenDeletes() {
        try (var sandbox = api.create(Map.of("ttlSeconds", 3600))) {
            JsonNode expiry = sandbox.get().path("expiresAt");
            assertThat(Duration.between(Instant.now(), Instant.parse(expiry.asText())))
                    .isBetween(Duration.ofMinutes(50), Duration.ofMinutes(60));

            assertThat(api.patch(sandbox.path(""), "{}").expect(200).json().path("expiresAt"))
                    .isEqualTo(expiry);
            api.patch(sandbox.path(""), "{\"ttlSeconds\": null}").expect(200);
            assertThat(sandbox.get().has("expiresAt")).isFalse();

            api.patch(sandbox.path(""), Map.of("ttlSeconds", 1)).expect(200);
            eventually().until(() -> api.get(sandbox.path("")).status() == 404);
        }
    }

    @Test
    void idempotencyKeyGivesOneSandboxEvenToConcurrentCalls() throws Exception {
        var body = Map.of("labels", Map.of("run", unique));
        Callable<String> create =
                () -> createWithKey(body).expect(201).json().path("id").asText();
        var ids = new ArrayList<String>();
        try (var callers = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<String> call : callers.invokeAll(Collections.nCopies(5, create))) {
                ids.add(call.get());
            }
        }

        try (var sandbox = api.sandbox(create.call())) {
            assertThat(ids).containsOnly(sandbox.id());
            assertThat(listed("/sandboxes?label=run=" + unique)).containsExactly(sandbox.id());
            createWithKey(Map.of("labels", Map.of("run", "another"))).problem(409, "idempotency_key_reused");
        }
    }

    private Reply createWithKey(Object body) {
        return api.send(api.request("POST", "/sandboxes", body).header("Idempotency-Key", unique));
    }

    private List<String> listed(String path) {
        return api.get(path).expect(200).json().findValuesAsText("id");
    }

    private static long number(String text) {
        return Long.parseLong(text.replaceAll("\\D", ""));
    }
}
