package dev.firepit.sandbox.lifecycle;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A fork's children start from the parent's state and are independent afterwards. */
@ExtendWith(Lab.class)
class ForkIT {
    @Test
    void childrenShareTheParentsPastAndNothingElse(LabServer server) {
        var api = server.api();
        String family = UUID.randomUUID().toString();
        try (var parent = api.create(Map.of("labels", Map.of("family", family), "ttlSeconds", 1800))) {
            var recorder = StateRecorder.start(parent);
            recorder.append("a");
            for (int count : new int[] {0, 101}) {
                JsonNode refusal =
                        api.post(parent.path("/fork"), Map.of("count", count)).problem(400, "invalid_request");
                assertThat(refusal.path("field").asText()).isEqualTo("count");
            }

            List<LabSandbox> children = parent.fork(Map.of("count", 5, "labels", Map.of("role", "child")));

            var all = new ArrayList<>(children);
            all.add(parent);
            assertThat(all).hasSize(6);
            assertThat(all)
                    .map(each -> each.run("od", "-An", "-N32", "-tx1", "/dev/urandom"))
                    .doesNotHaveDuplicates();
            assertThat(all)
                    .map(each -> new String(each.download("/etc/machine-id"), UTF_8))
                    .doesNotHaveDuplicates();
            all.forEach(each -> recorder.in(each).append(each.id()));
            for (LabSandbox each : all) {
                recorder.in(each).assertHolds("a" + each.id());
                assertThat(each.run("hostname")).isEqualTo(each.id() + "\n");
            }
            assertThat(api.items("/sandboxes?label=role=child&label=family=" + family))
                    .hasSize(5)
                    .allSatisfy(child -> {
                        assertThat(child.path("forkedFrom").asText()).isEqualTo(parent.id());
                        assertThat(child.path("lineage").asText()).isEqualTo(parent.id());
                        assertThat(child.has("expiresAt")).isFalse();
                    });
            assertThat(memoryInode(server, children.getFirst())).isEqualTo(memoryInode(server, children.getLast()));
            assertThat(parent.checkpoints()).isEmpty();
        } finally {
            api.delete("/sandboxes?label=family=" + family).expect(200);
        }
    }

    @Test
    void aForkThatCantMakeEveryChildMakesNone(SpareServer spare) {
        var server = spare.server();
        try (var parent = server.api().create()) {
            var recorder = StateRecorder.start(parent);
            recorder.append("a");
            List<Path> snapshots = server.stored("snapshots");

            server.api()
                    .post(parent.path("/fork"), Map.of("count", SpareServer.MAX_VMS))
                    .problem(429, "no_capacity");

            assertThat(server.api().items("/sandboxes")).hasSize(1);
            eventually().untilAsserted(() -> {
                assertThat(server.vmFolders()).as("the parent's and the pool's").hasSize(2);
                assertThat(server.vmms()).hasSize(2);
                assertThat(server.stored("snapshots")).isSubsetOf(snapshots);
            });
            try (var child = parent.fork(Map.of()).getFirst()) {
                recorder.in(child).assertHolds("a");
            }
        }
    }

    private static String memoryInode(LabServer server, LabSandbox sandbox) {
        return Proc.vmmOf(server, sandbox)
                .read("maps")
                .lines()
                .filter(line -> line.endsWith("/memory.img"))
                .map(line -> line.split(" +", -1)[4])
                .findFirst()
                .orElseThrow();
    }
}
