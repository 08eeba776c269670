package dev.firepit.sandbox.upkeep;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.StateRecorder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Lifecycle policies pause and suspend idle sandboxes, and take rolling checkpoints. */
@ExtendWith(Lab.class)
class PolicyIT {
    private final LabClient api;

    PolicyIT(LabClient api) {
        this.api = api;
    }

    @Test
    void onlyAnIdleSandboxIsPausedAndSuspendedAndARequestResumesIt() {
        try (var busy = api.create();
                var watched = api.create();
                var idle = api.create()) {
            var recorder = StateRecorder.start(idle);
            var policy = Map.of(
                    "pauseAfterIdleSeconds",
                    2,
                    "suspendAfterIdleSeconds",
                    Deadlines.seconds(5).toSeconds());
            int loop = busy.start("sh", "-c", "while :; do :; done");
            try (var _ = StateRecorder.start(watched).attach(0)) {
                List.of(busy, watched, idle).forEach(sandbox -> setPolicy(sandbox, policy));
                recorder.append("a");

                awaitState(idle, "paused");
                awaitState(idle, "suspended");
                assertThat(List.of(busy.state(), watched.state())).containsOnly("running");
            }
            api.delete(busy.path("/processes/" + loop)).expect(204);
            recorder.assertHolds("a");
            eventually()
                    .until(() ->
                            !busy.state().equals("running") && !watched.state().equals("running"));

            setPolicy(idle, Map.of("pauseAfterIdleSeconds", 1, "wakeOnRequest", false));
            eventually().until(() -> !idle.state().equals("running"));
            api.get(idle.path("/files/list?path=/")).problem(409, "wrong_state");
        }
    }

    @Test
    void retentionTouchesOnlyRollingCheckpointsAndASuspendedSandboxExpires(LabServer server) {
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            String mine = sandbox.checkpoint(Map.of());
            recorder.append("a");
            setPolicy(sandbox, Map.of("checkpointEverySeconds", 1, "keepCheckpoints", 1000));
            String marked = eventually()
                    .until(() -> rolling(sandbox), ids -> !ids.isEmpty())
                    .getFirst();
            api.post("/checkpoints/" + marked + "/keep").expect(200);
            setPolicy(sandbox, Map.of("checkpointEverySeconds", 1, "keepCheckpoints", 2));

            String oldest = eventually()
                    .until(() -> rolling(sandbox), ids -> !ids.isEmpty())
                    .getFirst();
            eventually().until(() -> !rolling(sandbox).contains(oldest));
            // The pause waits for a checkpoint that is under way, and no other follows it.
            sandbox.pause();
            setPolicy(sandbox, Map.of());
            // A fleet also keeps the last one that is stored, and the next.
            assertThat(rolling(sandbox)).hasSizeBetween(2, server.inFleet() ? 4 : 2);
            List<JsonNode> kept = sandbox.checkpoints();
            assertThat(kept).hasSize(rolling(sandbox).size() + 2);
            assertThat(kept.get(1).path("parent").asText()).isEqualTo(mine);

            Path snapshot = server.snapshotMadeBy(sandbox::suspend);
            api.patch(sandbox.path(""), Map.of("ttlSeconds", 1)).expect(200);
            eventually().until(() -> api.get(sandbox.path("")).status() == 404 && !Files.exists(snapshot));
            assertThat(sandbox.checkpoints())
                    .map(checkpoint -> checkpoint.path("id").asText())
                    .containsExactly(mine, marked);
            try (var restored = api.create(Map.of("checkpoint", marked))) {
                recorder.in(restored).assertHolds("a");
            }
        }
    }

    @Test
    void aPolicyThatContradictsItselfIsRefused() {
        for (var policy : List.of(
                Map.of("pauseAfterIdleSeconds", 0),
                Map.of("pauseAfterIdleSeconds", 9, "suspendAfterIdleSeconds", 9),
                Map.of("keepCheckpoints", 3))) {
            JsonNode refusal = api.post("/sandboxes", Map.of("policy", policy)).problem(400, "invalid_request");
            assertThat(refusal.path("field").asText()).startsWith("policy.");
        }
    }

    private void setPolicy(LabSandbox sandbox, Object policy) {
        api.patch(sandbox.path(""), Map.of("policy", policy)).expect(200);
    }

    private static void awaitState(LabSandbox sandbox, String state) {
        eventually().untilAsserted(() -> assertThat(sandbox.state()).isEqualTo(state));
    }

    /** Those that the policy may delete. */
    private static List<String> rolling(LabSandbox sandbox) {
        return sandbox.checkpoints().stream()
                .filter(checkpoint -> checkpoint.path("origin").asText().equals("rolling"))
                .filter(checkpoint -> !checkpoint.path("kept").asBoolean())
                .map(checkpoint -> checkpoint.path("id").asText())
                .toList();
    }
}
