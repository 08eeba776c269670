package dev.firepit.sandbox.lifecycle;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CatalogLock;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Two things happen to a sandbox at once, and the replies agree with the outcome. A {@link CatalogLock} or a stopped
 * VMM holds each race open. The sleeps only make the harmful order likely: every order must pass.
 */
@Tag("heavy")
@ExtendWith(Lab.class)
class RacesIT {
    private static final Duration HEAD_START = Duration.ofMillis(500);

    private final LabServer server;
    private final LabClient api;

    RacesIT(SpareServer spare) {
        server = spare.server();
        api = server.api();
    }

    @Test
    void aRenewalAtTheDeadlineKeepsTheSandbox() throws Exception {
        try (var sandbox = api.create()) {
            Reply renewal = atTheDeadline(sandbox, () -> api.patch(sandbox.path(""), Map.of("ttlSeconds", 600)));
            if (renewal.status() != 404) {
                assertRunsOn(sandbox, renewal);
            }
        }
    }

    @Test
    void aRenewalAtTheDeadlineCancelsASuspend() throws Exception {
        try (var sandbox = api.create(Map.of("policy", Map.of("onExpiry", "suspendDisk")))) {
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            Reply renewal = atTheDeadline(sandbox, () -> api.patch(sandbox.path(""), Map.of("ttlSeconds", 600)));
            if (renewal.expect(200).json().path("state").asText().equals("running")) {
                assertRunsOn(sandbox, renewal);
                recorder.assertHolds("a");
            }
        }
    }

    @Test
    void aNewPolicyAtTheDeadlineDecidesWhatTheExpiryDoes() throws Exception {
        try (var sandbox = api.create()) {
            Reply change = atTheDeadline(
                    sandbox, () -> api.patch(sandbox.path(""), Map.of("policy", Map.of("onExpiry", "suspend"))));
            if (change.status() != 404) {
                change.expect(200);
                eventually().until(sandbox::state, "suspended"::equals);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"/timeout, timeout", "/refreshes, duration", "/connect, timeout"})
    void e2bsRenewalsAtTheDeadlineKeepTheSandbox(String route, String field) throws Exception {
        try (var sandbox = api.create()) {
            Reply renewal = atTheDeadline(sandbox, () -> e2b(sandbox, route, Map.of(field, 600)));
            if (renewal.status() != 404) {
                assertThat(renewal.status()).isIn(200, 204);
                sandbox.run("true");
                assertThat(expiryOf(sandbox.get())).isAfter(Instant.now());
            }
        }
    }

    @Test
    void e2bsTimeoutDuringAPauseNeitherLeavesADeadlineNorWakesIt() throws Exception {
        try (var sandbox = api.create(Map.of("ttlSeconds", 600, "policy", Map.of("resumeTtlSeconds", 600)))) {
            CompletableFuture<Reply> pause;
            List<CompletableFuture<Reply>> renewals;
            try (var _ = new CatalogLock(server)) {
                pause = async(() -> e2b(sandbox, "/pause", Map.of()));
                Thread.sleep(HEAD_START);
                renewals = List.of(
                        async(() -> e2b(sandbox, "/timeout", Map.of("timeout", 300))),
                        async(() -> e2b(sandbox, "/refreshes", Map.of("duration", 300))));
                Thread.sleep(HEAD_START);
            }
            pause.join().expect(204);
            assertThat(renewals)
                    .allSatisfy(each -> assertThat(each.join().status()).isIn(204, 404));

            assertThat(sandbox.state()).isEqualTo("suspended");
            assertThat(sandbox.get().has("expiresAt")).isFalse();
        }
    }

    @Test
    void aSuspendThatWillClearTheTimeToLiveOutlastsIt() throws InterruptedException {
        try (var sandbox = api.create(Map.of("policy", Map.of("resumeTtlSeconds", 600)))) {
            Proc vmm = Proc.vmmOf(server, sandbox);
            vmm.signal("STOP");
            Instant deadline = expiryOf(patch(sandbox, Map.of("ttlSeconds", 1)).json());
            var suspend = async(() -> api.post(sandbox.path("/suspend")));
            sleepUntil(deadline.plusMillis(800));
            if (api.get(sandbox.path("")).status() == 200) {
                vmm.signal("CONT");
                assertThat(suspend.join().expect(200).json().has("expiresAt")).isFalse();
            } else {
                // The suspend arrived late, so it can't have been cut short.
                assertThat(suspend.join()
                                .problem(404, "sandbox_not_found")
                                .path("detail")
                                .asText())
                        .doesNotContain("during this call");
            }
        }
    }

    @Test
    void removingAnIdlePolicyCancelsItsSuspend() throws Exception {
        try (var sandbox = api.create()) {
            patch(sandbox, Map.of("policy", Map.of("suspendAfterIdleSeconds", 1)));
            CompletableFuture<Reply> change;
            try (var _ = new CatalogLock(server)) {
                change = async(() -> patch(sandbox, Map.of("policy", Map.of())));
                Thread.sleep(3500);
            }
            if (change.join().json().path("state").asText().equals("running")) {
                sandbox.run("true");
            }
        }
    }

    @Test
    void twoUpdatesOfOnePolicyKeepEachOther() throws Exception {
        try (var sandbox = api.create()) {
            String stale = api.get(sandbox.path("")).header("ETag");
            List<CompletableFuture<CommandResult>> updates;
            try (var _ = new CatalogLock(server)) {
                updates = List.of(
                        async(() -> server.cli("update", sandbox.id(), "--pause-after", "3000")),
                        async(() -> server.cli("update", sandbox.id(), "--checkpoint-every", "4000")));
                Thread.sleep(3000);
            }
            updates.forEach(update -> update.join().succeeded());

            assertThat(sandbox.get().path("policy"))
                    .hasToString("{\"pauseAfterIdleSeconds\":3000,\"checkpointEverySeconds\":4000}");
            api.send(api.request("PATCH", sandbox.path(""), Map.of("ttlSeconds", 1))
                            .header("If-Match", stale))
                    .problem(412, "precondition_failed");
            assertThat(sandbox.get().has("expiresAt")).isFalse();
        }
    }

    @ParameterizedTest
    @CsvSource({"/suspend, {}", "/suspend, {\"memory\": false}", "/pause, {}", "/checkpoints, {}", "/fork, {}"})
    void anOperationThatADeleteCutsShortFindsTheSandboxGone(String route, String body) throws InterruptedException {
        try (var sandbox = api.create()) {
            Proc vmm = Proc.vmmOf(server, sandbox);
            vmm.signal("STOP");
            var operation = async(() -> api.post(sandbox.path(route), body));
            Thread.sleep(HEAD_START);

            sandbox.delete();

            operation.join().problem(404, "sandbox_not_found");
            assertThat(vmm.path("")).doesNotExist();
        }
    }

    @Test
    void aDeleteAtAnyPointOfASuspendLeavesNothing() throws InterruptedException {
        var before = server.stored("snapshots");
        for (int millis : List.of(0, 40, 80, 160, 320)) {
            try (var sandbox = api.create()) {
                var suspend = async(() -> api.post(sandbox.path("/suspend")));
                Thread.sleep(millis);
                sandbox.delete();
                assertThat(suspend.join().status()).as("%s", suspend.join()).isIn(200, 404);
            }
        }
        eventually().untilAsserted(() -> {
            assertThat(server.stored("snapshots")).isSubsetOf(before);
            assertThat(server.stored("drafts")).isEmpty();
        });
    }

    /**
     * Makes a call whose write waits from before the sandbox's deadline until the expiry has seen that deadline pass.
     * Returns after the expiry has had time to act.
     */
    private Reply atTheDeadline(LabSandbox sandbox, Supplier<Reply> call) throws SQLException, InterruptedException {
        Instant deadline = expiryOf(patch(sandbox, Map.of("ttlSeconds", 1)).json());
        CompletableFuture<Reply> reply;
        try (var _ = new CatalogLock(server)) {
            reply = async(call);
            sleepUntil(deadline.plusSeconds(1));
        }
        reply.join();
        Thread.sleep(HEAD_START);
        return reply.join();
    }

    /** A command waits for any operation that is under way. */
    private static void assertRunsOn(LabSandbox sandbox, Reply renewal) {
        sandbox.run("true");
        assertThat(expiryOf(sandbox.get()))
                .isEqualTo(expiryOf(renewal.expect(200).json()));
    }

    private Reply patch(LabSandbox sandbox, Object patch) {
        return api.patch(sandbox.path(""), patch).expect(200);
    }

    private Reply e2b(LabSandbox sandbox, String route, Object body) {
        return api.send(api.requestAtRoot("POST", sandbox.path(route), body).header("X-API-Key", api.key()));
    }

    private static Instant expiryOf(JsonNode sandbox) {
        return Instant.parse(sandbox.path("expiresAt").asText());
    }

    private static void sleepUntil(Instant time) throws InterruptedException {
        Thread.sleep(Duration.between(Instant.now(), time));
    }

    private static <T> CompletableFuture<T> async(Supplier<T> call) {
        return CompletableFuture.supplyAsync(call, Thread::startVirtualThread);
    }
}
