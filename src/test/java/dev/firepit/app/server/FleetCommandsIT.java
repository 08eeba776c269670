package dev.firepit.app.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabPostgres;
import dev.firepit.lab.LabS3;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The commands that work on a data folder, as its host goes from standing alone to a fleet. */
@Tag("long")
@Tag("fleet")
class FleetCommandsIT {
    private static final String DATABASE = "FIREPIT_DATABASE_URL";

    @Test
    void anInterruptedJoinLosesNothingAndAFleetsHostRefusesBackups() throws IOException {
        try (var postgres = LabPostgres.start();
                var s3 = LabS3.start();
                var server = LabServer.start(Map.of("FIREPIT_POOL_MAX", "1"))) {
            LabClient api = server.api();
            api.putJson("/secrets/kept", Map.of("value", "hush", "hosts", List.of("a.test")))
                    .expect(200);
            LabSandbox sandbox = api.create(Map.of("labels", Map.of("a", "b")));
            int pid = sandbox.start("sleep", "3600");
            String checkpoint = "/checkpoints/" + sandbox.checkpoint(Map.of());
            assertRefused(server.cli("host", "join"), DATABASE);
            server.set(DATABASE, postgres.url());
            assertRefused(server.cli("host", "join"), "stop it first");
            assertThat(server.cli("host", "join", "--dry-run").stdout()).contains("would be moved");

            joinWithoutTheLastStep(server);
            server.set(DATABASE, "");
            server.restart();
            api.post("/tenants", Map.of("name", "later")).expect(201);
            server.stop();
            server.set(DATABASE, postgres.url());
            server.cli("host", "join").succeeded();
            assertThat(server.cli("host", "join").succeeded().stdout()).startsWith("Nothing to move");
            s3.env().forEach(server::set);
            server.restart();

            api.get("/tenants/later").expect(200);
            api.get("/secrets/kept").expect(200);
            assertThat(api.items("/sandboxes?label=a=b")).hasSize(1);
            assertThat(sandbox.get().path("host"))
                    .isEqualTo(api.items("/hosts").getFirst().path("id"));
            sandbox.sh("kill -0 " + pid);
            Deadlines.eventually()
                    .atMost(Deadlines.BOOT)
                    .until(() ->
                            api.get(checkpoint).json().path("storage").asText().equals("stored"));
            assertRefused(
                    server.cli(
                            "backup", server.dataDir().resolveSibling("backups").toString()),
                    "in a fleet");
            assertRefused(
                    server.cli(
                            "restore",
                            server.dataDir().resolveSibling("backups").toString()),
                    "in a fleet");

            assertThat(server.cli("down").succeeded().stderr()).contains("suspended " + sandbox.id());
            assertThat(postgres.sql("SELECT stored FROM sandboxes JOIN stored_snapshots s ON s.id = snapshot"))
                    .containsExactly("t");
            putBack(server);
            assertRefused(server.cli("host", "join"), "holds a fleet already");
        }
    }

    /** As if it had been killed after its commit. */
    private static void joinWithoutTheLastStep(LabServer server) throws IOException {
        server.stop();
        server.cli("host", "join").succeeded();
        putBack(server);
    }

    private static void putBack(LabServer server) throws IOException {
        Path data = server.dataDir();
        Files.move(data.resolve("catalog.db.moved"), data.resolve("catalog.db"));
    }

    private static void assertRefused(CommandResult run, String reason) {
        assertThat(run.exitCode()).as("%s", run).isEqualTo(1);
        assertThat(run.stderr()).contains(reason);
    }
}
