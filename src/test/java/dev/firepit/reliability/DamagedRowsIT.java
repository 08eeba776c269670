package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A row of the catalog that can't be read costs only what it describes. */
@Tag("heavy")
@ExtendWith(Lab.class)
class DamagedRowsIT {
    private static final String HALF = "{\"cut\": \"sho";

    private LabServer server;
    private LabClient api;
    private Connection catalog;

    @BeforeEach
    void openTheCatalog(SpareServer spare) throws SQLException {
        server = spare.server();
        api = server.api();
        catalog = DriverManager.getConnection(
                "jdbc:sqlite:" + server.dataDir().resolve("catalog.db") + "?busy_timeout=60000");
    }

    @AfterEach
    void closeTheCatalog() throws SQLException {
        catalog.close();
    }

    @Test
    void aDamagedSandboxIsListedRefusedAndLeftAlone() throws SQLException {
        try (var damaged = api.create();
                var other = api.create()) {
            for (String column : List.of("labels", "env", "defaults", "policy", "network", "ingress")) {
                for (String text : List.of(HALF, "null")) {
                    String whole = replace("sandboxes", column, "id", damaged.id(), text);
                    assertIsolated(damaged, other);
                    replace("sandboxes", column, "id", damaged.id(), whole);
                }
            }

            // There is no telling whether it was to be deleted or suspended.
            replace("sandboxes", "policy", "id", damaged.id(), HALF);
            replace("sandboxes", "expires_at", "id", damaged.id(), "1");
            api.patch(other.path(""), Map.of("ttlSeconds", 1)).expect(200);
            eventually().until(() -> api.get(other.path("")).status() == 404);
            assertThat(damaged.state()).isEqualTo("running");
        }
    }

    @Test
    void aDamagedSandboxIsStillPausedForItsTenantsQuota() throws SQLException {
        try (var tenant = LabTenant.make(api)) {
            LabSandbox damaged = tenant.api().create();
            damaged.start(
                    "sh", "-c", "for n in $(seq 60); do dd if=/dev/zero of=$n bs=4M count=1 conv=fsync; sleep 1; done");
            replace("sandboxes", "env", "id", damaged.id(), HALF);
            tenant.setQuota(Map.of("storedMib", 1));

            eventually().until(() -> damaged.state().equals("paused"));
        }
    }

    @Test
    void theServerStartsWithADamagedRowInEachTable() throws SQLException {
        api.post("/tenants", Map.of("name", "damaged")).expect(201);
        String key = api.post("/keys", Map.of("name", "damaged", "scope", "read"))
                .expect(201)
                .json()
                .path("id")
                .asText();
        api.putJson("/secrets/damaged", Map.of("value", "secret", "hosts", List.of("a.test")))
                .expect(200);
        try (var damaged = api.create();
                var other = api.create()) {
            String checkpoint = other.checkpoint(Map.of());
            LabBuild.start(api, Map.of("template", "damaged", "checkpoint", checkpoint))
                    .awaitReady();
            Proc orphan = Proc.vmmOf(server, damaged);

            server.kill();
            replace("sandboxes", "state", "id", damaged.id(), "runn");
            replace("sandboxes", "labels", "id", damaged.id(), HALF);
            replace("checkpoints", "labels", "id", checkpoint, HALF);
            replace("checkpoints", "retention", "id", checkpoint, "kep");
            replace("tenants", "quotas", "name", "damaged", HALF);
            replace("api_keys", "scope", "id", key, "rea");
            replace("secrets", "binding", "name", "damaged", HALF);
            replace("builds", "blueprint", "template", "damaged", HALF);
            server.restart();
            api = server.api();

            assertIsolated(damaged, other);
            assertThat(orphan.path("")).doesNotExist();
            api.get("/secrets/damaged").problem(404, "secret_not_found");
            assertThat(server.log())
                    .contains("tenant damaged is damaged", "key " + key + " is damaged")
                    .contains("secret damaged is damaged", "template damaged");
            assertThat(other.checkpoints()).hasSize(1);
            assertThat(api.get("/tenants/damaged").expect(200).json().at("/quota/sandboxes"))
                    .hasToString("0");
            api.get("/templates").expect(200);
            api.post("/sandboxes", Map.of("template", "damaged")).problem(404, "template_not_found");

            api.delete("/checkpoints/" + checkpoint).expect(204);
            api.delete("/templates/damaged").expect(204);
            api.delete("/tenants/damaged").expect(204);
            api.putJson("/secrets/damaged", Map.of("value", "again", "hosts", List.of("a.test")))
                    .expect(200);
            api.delete("/secrets/damaged").expect(204);
            replace("api_keys", "scope", "id", key, "read");
        }
    }

    private void assertIsolated(LabSandbox damaged, LabSandbox other) {
        assertThat(api.get("/sandboxes").expect(200).json().path("items").findValuesAsText("id"))
                .contains(damaged.id(), other.id());
        assertThat(damaged.get().path("failure").asText()).contains("is damaged", "delete the sandbox");
        api.post(damaged.path("/exec"), Map.of("argv", List.of("true"))).problem(409, "record_damaged");
        assertThat(other.run("echo", "served")).isEqualTo("served\n");
    }

    /** Returns what the column held. */
    private String replace(String table, String column, String keyColumn, String key, String text) throws SQLException {
        try (var read = catalog.prepareStatement("SELECT %s FROM %s WHERE %s = ?".formatted(column, table, keyColumn));
                var write = catalog.prepareStatement(
                        "UPDATE %s SET %s = ? WHERE %s = ?".formatted(table, column, keyColumn))) {
            read.setString(1, key);
            String before;
            try (var row = read.executeQuery()) {
                assertThat(row.next()).isTrue();
                before = row.getString(1);
            }
            write.setString(1, text);
            write.setString(2, key);
            write.executeUpdate();
            return before;
        }
    }
}
