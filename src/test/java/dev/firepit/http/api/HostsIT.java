package dev.firepit.http.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a host that is in no fleet says of itself. */
@ExtendWith(Lab.class)
@DisabledIfEnvironmentVariable(named = "FIREPIT_TEST_FLEET", matches = "1")
class HostsIT {
    @Test
    void itListsItselfWithItsCapacity(LabServer server, LabSandbox sandbox) {
        List<JsonNode> hosts = server.api().items("/hosts");

        assertThat(hosts).hasSize(1);
        JsonNode host = server.api()
                .get("/hosts/" + hosts.getFirst().path("name").asText())
                .expect(200)
                .json();
        assertThat(host.path("id").asText())
                .isEqualTo("local")
                .isEqualTo(sandbox.get().path("host").asText());
        assertThat(host.path("address").asText()).isEqualTo(server.url().getAuthority());
        assertThat(host.path("sandboxes").asLong()).isPositive();
        assertThat(host.path("freeMemoryMib").asLong())
                .isBetween(0L, host.path("memoryMib").asLong() - 512);
        assertThat(server.cli("host", "ls").succeeded().stdout()).containsPattern("local .* ready");
    }

    @Test
    void itCanBeNeitherDrainedNorRemoved(LabServer server) {
        CommandResult drain = server.cli("host", "drain", "local");

        assertThat(drain.exitCode()).isEqualTo(1);
        assertThat(drain.stderr()).contains("in no fleet");
        server.api().delete("/hosts/local").problem(409, "wrong_state");
        server.api().post("/hosts/nosuch/drain").problem(404, "host_not_found");
    }

    @Test
    void itsSnapshotsAreLocal(LabClient api) {
        try (var sandbox = api.create()) {
            assertThat(sandbox.get().has("storage")).isFalse();
            sandbox.suspend();
            String checkpoint = "/checkpoints/" + sandbox.checkpoint(Map.of());

            assertThat(sandbox.get().path("storage").asText()).isEqualTo("local");
            assertThat(api.get(checkpoint).json().path("storage").asText()).isEqualTo("local");
            api.delete(checkpoint).expect(204);
        }
    }
}
