package dev.firepit.sandbox.checkpoint;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.StateRecorder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Takes and deletes checkpoints, creates sandboxes from them, and rolls back to them. */
@ExtendWith(Lab.class)
class CheckpointIT {
    private static final int MIB = 1 << 20;

    private final LabServer server;
    private final LabClient api;

    CheckpointIT(LabServer server) {
        this.server = server;
        this.api = server.api();
    }

    @Test
    void checkpointsOutliveTheirSandboxAndEachOther() {
        List<Path> before = server.stored("snapshots");
        var sandbox = api.create(Map.of("env", Map.of("A", "1")));
        var recorder = StateRecorder.start(sandbox);
        String first;
        String middle;
        String last;
        String disk;
        try (sandbox) {
            recorder.append("a");
            first = sandbox.checkpoint(Map.of("name", "first", "labels", Map.of("of", sandbox.id())));
            recorder.append("b");
            // More than is expected below, since btrfs counts an extent as shared while any part of it is.
            sandbox.run("dd", "if=/dev/urandom", "of=/dev/shm/own", "bs=1M", "count=16");
            middle = sandbox.checkpoint(Map.of());
            recorder.append("c");
            sandbox.run("dd", "if=/dev/zero", "of=/dev/shm/own", "bs=1M", "count=16", "conv=notrunc");
            last = sandbox.checkpoint(Map.of());
            recorder.append("d");
            disk = sandbox.checkpoint(Map.of("kind", "disk"));
            recorder.append("e");
            api.post(sandbox.path("/checkpoints"), Map.of("kind", "memory")).problem(400, "invalid_request");
        }

        assertThat(sandbox.checkpoints())
                .map(CheckpointIT::summary)
                .containsExactly(
                        first + " full  first",
                        middle + " full " + first + " ",
                        last + " full " + middle + " ",
                        disk + " disk " + last + " ");
        assertThat(api.items("/checkpoints?label=of=" + sandbox.id()))
                .map(CheckpointIT::summary)
                .containsExactly(first + " full  first");
        assertThat(api.direct()
                        .get("/checkpoints/" + middle)
                        .json()
                        .path("ownBytes")
                        .asLong())
                .isBetween(2L * MIB, 64L * MIB);
        assertThat(get(middle).has("ownBytes")).isEqualTo(!server.inFleet());

        api.delete("/checkpoints/" + middle).expect(204);
        api.get("/checkpoints/" + middle).problem(404, "checkpoint_not_found");
        api.post("/sandboxes", Map.of("checkpoint", middle)).problem(404, "checkpoint_not_found");
        assertThat(get(last).path("parent").asText()).isEqualTo(first);

        try (var fromDisk = api.create(Map.of("checkpoint", disk));
                var fromFirst = api.create(Map.of("checkpoint", first))) {
            recorder.in(fromFirst).assertClockIsRight();
            api.delete("/checkpoints/" + first).expect(204);
            assertThat(get(last).has("parent")).isFalse();
            try (var fromLast = api.create(Map.of("checkpoint", last))) {
                api.delete("/checkpoints/" + last).expect(204);
                api.delete("/checkpoints/" + disk).expect(204);
                eventually()
                        .untilAsserted(
                                () -> assertThat(server.stored("snapshots")).isSubsetOf(before));

                // The snapshots that they came from are gone, and the next capture must not need them.
                fromLast.suspend();
                fromLast.resume();
                recorder.in(fromLast).assertHolds("abc");
                assertThat(fromLast.run("printenv", "A")).isEqualTo("1\n");
            }
            recorder.in(fromFirst).assertHolds("a");
            recorder.in(fromDisk).assertOnlyTheDiskHolds("abcd");
            assertThat(fromDisk.get().path("lineage").asText()).isEqualTo(sandbox.id());
            assertThat(fromDisk.get().has("notice")).isFalse();
        }
    }

    @Test
    void aRollbackGoesBackAndForthWithinItsLineage(LabSandbox stranger) {
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            String start = sandbox.checkpoint(Map.of("name", "start"));
            recorder.append("b");

            JsonNode back = sandbox.rollBack(Map.of("checkpoint", "start"));
            assertThat(back.path("checkpoint").asText()).isEqualTo(start);
            String saved = back.path("saved").asText();
            assertThat(get(saved).path("origin").asText()).isEqualTo("rollback");
            recorder.assertHolds("a").assertClockIsRight();
            recorder.append("x");
            String branch = sandbox.checkpoint(Map.of());

            sandbox.suspend();
            assertThat(sandbox.rollBack(Map.of("checkpoint", saved, "save", false))
                            .has("saved"))
                    .isFalse();
            recorder.assertHolds("ab");
            assertThat(sandbox.run("hostname")).isEqualTo(sandbox.id() + "\n");
            assertThat(sandbox.checkpoints())
                    .map(CheckpointIT::summary)
                    .containsExactly(
                            start + " full  start", saved + " full " + start + " ", branch + " full " + start + " ");

            JsonNode refusal = api.post(stranger.path("/rollback"), Map.of("checkpoint", start))
                    .problem(400, "invalid_request");
            assertThat(refusal.path("detail").asText()).contains("lineage");
            api.post(stranger.path("/rollback"), Map.of("checkpoint", "start")).problem(404, "checkpoint_not_found");
        }
    }

    private JsonNode get(String checkpoint) {
        return api.get("/checkpoints/" + checkpoint).expect(200).json();
    }

    private static String summary(JsonNode checkpoint) {
        return List.of("id", "kind", "parent", "name").stream()
                .map(field -> checkpoint.path(field).asText())
                .collect(Collectors.joining(" "));
    }
}
