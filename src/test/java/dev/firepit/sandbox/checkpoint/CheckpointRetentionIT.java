package dev.firepit.sandbox.checkpoint;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.StateRecorder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What is left of a sandbox once it is deleted, and how to find that. */
@ExtendWith(Lab.class)
class CheckpointRetentionIT {
    private final LabServer server;
    private final LabClient api;

    CheckpointRetentionIT(LabServer server) {
        this.server = server;
        this.api = server.api();
    }

    @Test
    void automaticCheckpointsGoWithTheirSandboxUnlessTheyAreKept() {
        List<Path> before = server.stored("snapshots");
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            String requested = sandbox.checkpoint(Map.of());
            recorder.append("a");
            String kept = rollBack(sandbox, requested);
            String automatic = rollBack(sandbox, requested);
            assertThat(sandbox.checkpoints())
                    .map(checkpoint -> checkpoint.path("kept").asText())
                    .containsExactly("true", "false", "false");

            CommandResult keep = server.cli("checkpoint", "keep", "nonesuch", kept);
            assertThat(keep.exitCode()).isEqualTo(1);
            assertThat(keep.stdout()).isEqualTo(kept + "\n");
            assertThat(server.cli("checkpoint", "ls", sandbox.id()).stdout()).containsOnlyOnce("rollback,kept");

            sandbox.rollBack(Map.of("checkpoint", automatic, "save", false));
            try (var fork = sandbox.fork(Map.of()).getFirst()) {
                CommandResult rm = server.cli("rm", "--json", sandbox.id()).succeeded();

                assertThat(rm.stderr()).contains("2 checkpoints", "checkpoint rm " + requested + " " + kept);
                assertThat(LabClient.parse(rm.stdout()).path("remainingCheckpoints"))
                        .map(JsonNode::asText)
                        .containsExactly(requested, kept);
                assertThat(ids(sandbox.checkpoints())).containsExactly(requested, kept);
                api.post("/checkpoints/" + automatic + "/keep").problem(404, "checkpoint_not_found");
                assertThat(fork.get().path("checkpoint").asText()).isEqualTo(requested);

                fork.rollBack(Map.of("checkpoint", kept));
                recorder.in(fork).assertHolds("a");
                assertThat(server.cli("rm", fork.id()).succeeded().stderr()).isEmpty();
            }
            server.cli("checkpoint", "rm", requested, kept).succeeded();
        }
        eventually().untilAsserted(() -> assertThat(server.stored("snapshots")).isSubsetOf(before));
    }

    @Test
    void checkpointsInheritLabelsExceptThoseThatGrantAccess() {
        var inherited = new HashMap<String, String>();
        IntStream.range(0, 62).forEach(n -> inherited.put("label" + n, "value"));
        inherited.put("stage", "sandbox");
        var labels = new HashMap<>(inherited);
        labels.put("firepit.mcp.key", "someone");
        try (var sandbox = api.create(Map.of("labels", labels))) {
            // The sandbox has as many labels as it may, and a checkpoint still takes its own.
            String requested = sandbox.checkpoint(Map.of("labels", Map.of("stage", "own", "a", "1", "b", "2")));
            String saved = rollBack(sandbox, requested);

            assertThat(sandbox.checkpoints().getLast().path("labels"))
                    .isEqualTo(LabClient.parse(LabClient.toJson(inherited)));
            String list = "/checkpoints?sandbox=" + sandbox.id() + "&label=label7=value";
            assertThat(ids(api.items(list))).containsExactly(requested, saved);
            assertThat(ids(api.items(list + "&label=stage=own"))).containsExactly(requested);
            assertThat(api.items(list + "&label=firepit.mcp.key=someone")).isEmpty();
            api.delete("/checkpoints/" + requested).expect(204);
        }
    }

    private static String rollBack(LabSandbox sandbox, String checkpoint) {
        return sandbox.rollBack(Map.of("checkpoint", checkpoint)).path("saved").asText();
    }

    private static List<String> ids(List<JsonNode> checkpoints) {
        return checkpoints.stream().map(each -> each.path("id").asText()).toList();
    }
}
