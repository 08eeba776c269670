package dev.firepit.egress.secret;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.settings.Settings;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SecretProbe;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A tenant with as many secrets as it may have. All but one are written to the catalog directly, to save time. */
@ExtendWith(Lab.class)
@Tag("long")
class ManySecretsIT {
    private static final int LIMIT = 100_000;

    @Test
    void aFullTenantCanListUseAndReplaceItsSecretsButAddNone(Internet internet) throws SQLException {
        LabServer server = internet.server();
        try (var catalog =
                DriverManager.getConnection(Catalog.url(server.dataDir().resolve("catalog.db")))) {
            server.stop();
            fill(server, catalog);
            server.restart();
            try {
                use(server.api(), internet);
            } finally {
                try (var delete = catalog.createStatement()) {
                    delete.execute("DELETE FROM secrets");
                }
            }
        }
    }

    private static void use(LabClient api, Internet internet) {
        SecretProbe.put(api, "x-last", "first");
        api.putJson("/secrets/more", Map.of("value", "v", "hosts", List.of("a.test")))
                .problem(429, "quota_exceeded");
        try (var sandbox =
                internet.create(Map.of("allow", List.of("a.test"), "secrets", List.of("s54321", "x-last")))) {
            SecretProbe.put(api, "x-last", "second");
            assertThat(SecretProbe.sentBy(sandbox, internet, ""))
                    .containsEntry("authorization", "Bearer value-54321")
                    .containsEntry("x-last", "second");
        }
        var names = new HashSet<String>();
        String cursor = "";
        for (int pages = 0; pages < LIMIT / 1000; pages++) {
            JsonNode page = api.get(pages == 0 ? "/secrets" : "/secrets?cursor=" + cursor)
                    .expect(200)
                    .json();
            names.addAll(page.path("items").findValuesAsText("name"));
            cursor = page.path("next").asText();
        }
        assertThat(names).hasSize(LIMIT);
        assertThat(cursor).isEmpty();
        JsonNode byId = api.send(api.requestAtRoot("GET", "/secrets/sec_%024x".formatted(777), ""))
                .expect(200)
                .json();
        assertThat(byId.path("name").asText()).isEqualTo("s777");
    }

    private static void fill(LabServer server, Connection catalog) throws SQLException {
        var settings = Settings.from(Map.of(
                "FIREPIT_CONFIG",
                "/dev/null",
                "FIREPIT_DATA_DIR",
                server.dataDir().toString()));
        var sealer = new SecretSealer(new Vault(settings, null));
        SecretBinding binding = SecretBinding.bearer(List.of("a.test"));
        catalog.setAutoCommit(false);
        try (var insert = catalog.prepareStatement("""
                INSERT INTO secrets (tenant, name, id, binding, placeholder, sealed_value, version, labels, created_at,
                    updated_at) VALUES ('default', ?, 'id', ?, ?, ?, 1, '{}', 0, 0)
                """)) {
            for (int number = 1; number < LIMIT; number++) {
                String name = "s" + number;
                insert.setString(1, name);
                insert.setString(2, Columns.json(binding));
                insert.setString(3, SecretService.PLACEHOLDER_PREFIX + "%024x".formatted(number));
                insert.setString(
                        4, sealer.sealValue(TenantId.DEFAULT, name, binding, SecretValue.fixed("value-" + number)));
                insert.executeUpdate();
            }
        }
        catalog.setAutoCommit(true);
    }
}
